"""The compatibility table. It keeps the results of earlier runs, so that a run may cover only a part."""

import fcntl
import re
from collections.abc import Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/applications.md"
TABLE = re.compile(r"^\| Application \| Check \|.*\n(?:\|.*\n)*", re.MULTILINE)
SAME = "The same"
Row = tuple[str, str]


def read_cells(page: str, gpus: Sequence[str]) -> dict[tuple[Row, str], str]:
    cells: dict[tuple[Row, str], str] = {}
    title = ""
    for line in TABLE.findall(page)[0].splitlines()[2:]:
        own_title, check, *results = (part.strip() for part in line[1:-1].split("|"))
        title = own_title or title
        for gpu, result in zip(gpus, results, strict=True):
            cells[(title, check), gpu] = results[0] if result == SAME else result
    return cells


def with_cell(page: str, rows: list[Row], gpus: Sequence[str], row: Row, gpu: str, cell: str) -> str:
    cells = read_cells(page, gpus) | {(row, gpu): cell}
    lines = [("Application", "Check", *gpus), ("---",) * (2 + len(gpus))]
    for index, (title, check) in enumerate(rows):
        first, *others = (cells.get(((title, check), column), "Not run") for column in gpus)
        is_new = index == 0 or rows[index - 1][0] != title
        lines.append(
            (title if is_new else "", check, first, *(SAME if each == first else each for each in others))
        )
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return TABLE.sub(lambda _: text, page)


def record(rows: list[Row], gpus: Sequence[str], row: Row, gpu: str, cell: str) -> None:
    with PAGE.open() as page:
        fcntl.flock(page, fcntl.LOCK_EX)  # Runs for several GPUs may go side by side.
        PAGE.write_text(with_cell(page.read(), rows, gpus, row, gpu, cell))

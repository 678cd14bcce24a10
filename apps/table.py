"""The compatibility table. It keeps the results of earlier runs, so that a run may cover only a part."""

import re
from collections.abc import Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/applications.md"
TABLE = re.compile(r"^\| Application \| Check \|.*\n(?:\|.*\n)*", re.MULTILINE)
Row = tuple[str, str]


def record(rows: list[Row], gpus: Sequence[str], row: Row, gpu: str, cell: str) -> None:
    page = PAGE.read_text()
    cells: dict[tuple[Row, str], str] = {}
    for line in TABLE.findall(page)[0].splitlines()[2:]:
        title, check, *results = (part.strip() for part in line.strip("|").split("|"))
        cells |= {((title, check), column): result for column, result in zip(gpus, results, strict=True)}
    cells[row, gpu] = cell
    lines = [("Application", "Check", *gpus), ("---",) * (2 + len(gpus))]
    lines += [(*each, *(cells.get((each, column), "Not run") for column in gpus)) for each in rows]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    PAGE.write_text(TABLE.sub(lambda _: text, page))

"""Writes the page of each API function's status, and finds implemented functions that no test calls."""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

from tables import FOLDER, GAPS, Row, read_api

APIS = {"Driver": "driver", "Runtime": "runtime", "NVML": "nvml"}
# Graphics interop is outside our scope, and the other two are not part of CUDA 13.0's documented APIs.
UNCOUNTED_GAPS = {"graphics", "debugger", "later"}


def gaps_by_function(rows: list[Row]) -> dict[str, str | None]:
    """A function is implemented if any of its versions is."""
    versions: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.gap != "later" or row.function not in versions:
            versions[row.function].append(row)
    return {
        function: None if any(row.gap is None for row in group) else group[-1].gap
        for function, group in sorted(versions.items())
    }


def counts(gaps: dict[str, str | None]) -> tuple[int, int]:
    counted = [gap for name, gap in gaps.items() if gap not in UNCOUNTED_GAPS and not name.startswith("__")]
    return counted.count(None), len(counted)


def names(functions: list[str]) -> str:
    return ", ".join(f"`{function}`" for function in functions)


def gap_table(gaps: dict[str, str | None]) -> list[str]:
    lines = ["| Not supported | Because |", "|---|---|"]
    for gap, reason in GAPS.items():
        if missing := [function for function, own in gaps.items() if own == gap]:
            lines.append(f"| {names(missing)} | {reason} |")
    return lines


def page() -> str:
    gaps = {title: gaps_by_function(read_api(table)) for title, table in APIS.items()}
    lines = [
        "# API coverage",
        "",
        "`stubs/coverage.py` writes this page from the API tables. Versions of a function count once. The",
        "counts leave out graphics interop (with external memory and semaphores), the debugger's entry",
        "points, the `__cuda*` calls that nvcc generates, and what came after CUDA 13.0. [api.md](api.md)",
        "says where behaviour differs from CUDA's.",
        "",
        "| API | Implemented | Functions | Share |",
        "|---|---|---|---|",
    ]
    for title in ("Driver", "Runtime"):
        implemented, total = counts(gaps[title])
        lines.append(f"| {title} | {implemented} | {total} | {implemented / total:.1%} |")
    lines += [
        "",
        'A function that is not supported is still exported. It returns "not supported", and logs its name',
        "once. So do the versions with 32-bit pointers, from before CUDA 3.2.",
    ]
    for title, by_function in gaps.items():
        lines += ["", f"## {title}", ""]
        if title == "NVML":
            lines.append(
                "Only what finds and describes a GPU is supported. AMD's own tools monitor and manage one."
            )
        else:
            lines += gap_table(by_function)
        lines += ["", f"Implemented: {names([name for name, gap in by_function.items() if gap is None])}."]
    return "\n".join(lines) + "\n"


def untested(tests: Path) -> list[str]:
    """A runtime function that is only forwarded tests its driver function too."""
    sources = [path for path in tests.rglob("*") if path.suffix in (".cpp", ".cu", ".h")]
    called = {name for path in sources for name in re.findall(r"\b(\w+?)(?:_v\d)?\s*[(<]", path.read_text())}
    rows = [row for table in APIS.values() for row in read_api(table)]
    called |= {re.sub(r"^>|_v\d$", "", row.how) for row in rows if row.function in called}
    return sorted({row.function for row in rows if not row.gap and not row.symbol.startswith("__")} - called)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is stale or a test is missing")
    path = FOLDER.parent / "docs/api-coverage.md"
    if not parser.parse_args().check:
        path.write_text(page())
        return 0
    problems = [f"no test calls {function}" for function in untested(FOLDER.parent / "tests")]
    if path.read_text() != page():
        problems.append("docs/api-coverage.md is out of date; run stubs/coverage.py")
    print("\n".join(problems))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

"""Writes the page of each API function's status."""

import argparse
import sys
from collections import defaultdict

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


def reasons_for_no_effect(rows: list[Row]) -> dict[str, str]:
    return {row.function: row.why_no_effect for row in rows if row.why_no_effect and not row.gap}


def counts(gaps: dict[str, str | None]) -> tuple[int, int]:
    """How many functions succeed, and how many there are."""
    counted = [gap for name, gap in gaps.items() if gap not in UNCOUNTED_GAPS and not name.startswith("__")]
    return counted.count(None), len(counted)


def no_effect_table(reasons: dict[str, str]) -> list[str]:
    lines = ["", "| Accepted, with no effect | Because |", "|---|---|"]
    for reason in dict.fromkeys(reasons.values()):
        lines.append(f"| {names(sorted(name for name in reasons if reasons[name] == reason))} | {reason} |")
    return lines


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
    idle = {title: reasons_for_no_effect(read_api(table)) for title, table in APIS.items()}
    lines = [
        "# API coverage",
        "",
        "`stubs/coverage.py` writes this page from the API tables. Versions of a function count once. The",
        "counts leave out graphics interop (with external memory and semaphores), the debugger's entry",
        "points, the `__cuda*` calls that nvcc generates, and what came after CUDA 13.0. [api.md](api.md)",
        "says where behaviour differs from CUDA's.",
        "",
        "| API | Implemented | Accepted, with no effect | Not supported | Share implemented |",
        "|---|--:|--:|--:|--:|",
    ]
    for title in ("Driver", "Runtime"):
        accepted, total = counts(gaps[title])
        done = accepted - len(idle[title])
        lines.append(f"| {title} | {done} | {len(idle[title])} | {total - accepted} | {done / total:.1%} |")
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
            lines += gap_table(by_function) + no_effect_table(idle[title])
        implemented = [name for name, gap in by_function.items() if gap is None and name not in idle[title]]
        lines += ["", f"Implemented: {names(implemented)}."]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is stale")
    path = FOLDER.parent / "docs/api-coverage.md"
    if not parser.parse_args().check:
        path.write_text(page())
        return 0
    if path.read_text() != page():
        sys.exit("docs/api-coverage.md is out of date; run stubs/coverage.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Prints the status of each function of the built maths libraries."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from tables import FOLDER, NO_EFFECT

LIBRARIES = ("cublas", "cublasLt", "cusolver", "cufft", "curand", "cusparse", "cudnn", "cupti")
STATUSES = IMPLEMENTED, ACCEPTED, NOT_SUPPORTED = "implemented", "accepted, with no effect", "not supported"


def functions(library: Path) -> dict[str, list[str]]:
    """The fallbacks are the weak symbols."""
    by_status: dict[str, list[str]] = {status: [] for status in STATUSES}
    for line in subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", library], text=True
    ).splitlines():
        _, kind, name = line.partition("@")[0].split()
        if kind == "T":
            by_status[ACCEPTED if name.removesuffix("_v2") in NO_EFFECT else IMPLEMENTED].append(name)
        elif kind == "W":
            by_status[NOT_SUPPORTED].append(name)
    return by_status


def unwritten(libraries: dict[str, dict[str, list[str]]]) -> list[str]:
    """The exports that a search of the sources would not find."""
    sources = (FOLDER.parent / "src/libraries").rglob("*.cpp")
    words = {word for source in sources for word in re.findall(r"\w+", source.read_text())}
    exports = (name for each in libraries.values() for name in each[IMPLEMENTED] + each[ACCEPTED])
    return [name for name in exports if name not in words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as build/lib/transom")
    parser.add_argument("--names", action="store_true", help="list the functions, as well as counting them")
    parser.add_argument("--check", action="store_true", help="fail unless the sources spell out every export")
    options = parser.parse_args()
    libraries = {name: functions(options.folder / f"lib{name}.so") for name in LIBRARIES}
    for library, by_status in libraries.items():
        print(f"{library}: {'; '.join(f'{len(names)} {status}' for status, names in by_status.items())}")
        for status, names in by_status.items() if options.names else ():
            print(f"  {status.capitalize()}: {' '.join(names)}")
    if options.check and (hidden := unwritten(libraries)):
        sys.exit(f"no source has the names {' '.join(hidden)}")


if __name__ == "__main__":
    main()

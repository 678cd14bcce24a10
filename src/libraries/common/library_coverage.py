"""Prints which functions of each built maths library are implemented, and which return "not supported"."""

import argparse
import subprocess
from pathlib import Path

LIBRARIES = ("cublas", "cublasLt", "cusolver", "cufft", "curand", "cusparse")


def functions(library: Path) -> tuple[list[str], list[str]]:
    """The fallbacks are the weak symbols."""
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    symbols = [(kind, name.partition("@")[0]) for _, kind, name in map(str.split, table.splitlines())]
    return [name for kind, name in symbols if kind == "T"], [name for kind, name in symbols if kind == "W"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as build/lib/transom")
    parser.add_argument("--names", action="store_true", help="list the functions, as well as counting them")
    options = parser.parse_args()
    for name in LIBRARIES:
        implemented, missing = functions(options.folder / f"lib{name}.so")
        print(f"{name}: {len(implemented)} of {len(implemented) + len(missing)} implemented")
        if options.names:
            print(f"  Implemented: {' '.join(implemented)}\n  Not supported: {' '.join(missing)}")


if __name__ == "__main__":
    main()

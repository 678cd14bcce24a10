"""Writes a weak "not supported" definition of each function that a maths library's headers declare."""

import argparse
import re
from pathlib import Path

NOT_CODE = re.compile(r"/\*.*?\*/|//[^\n]*|^[ \t]*#(?:[^\n]*\\\n)*[^\n]*", re.DOTALL | re.MULTILINE)
DECLARATION = re.compile(r"(\w+)[\s*]+(cu[a-z]+[A-Z]\w*)\s*\([^;{}()]*\)\s*;")


def declared_functions(header: Path) -> set[str]:
    code = NOT_CODE.sub("", header.read_text(errors="replace"))
    return {name for before, name in DECLARATION.findall(code) if before != "return"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--headers", type=Path, nargs="+", required=True)
    parser.add_argument("--names", nargs="*", default=[], help="functions that only other releases declare")
    options = parser.parse_args()
    names = set(options.names).union(*map(declared_functions, options.headers))
    lines = [
        '#include "libraries/common/fallback.h"',
        *(f"TRANSOM_FALLBACK({name})" for name in sorted(names)),
    ]
    options.output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

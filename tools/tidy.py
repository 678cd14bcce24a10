"""Runs clang-tidy on C++ sources, one folder at a time.

Nearly all of clang-tidy's time goes into LLVM's, Catch2's and the standard headers, so the sources that
share a folder and flags are checked as one unit. Their file-local names must therefore differ.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Unit = tuple[Path, tuple[str, ...]]


def parsing_flags(command: str) -> tuple[str, ...]:
    """Keeps the flags that change how a source parses; the others are GCC's business."""
    kept: list[str] = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            kept += [word, next(words)]
        elif word.startswith(("-I", "-D", "-std=", "-m")) and "-strategy=" not in word:
            kept.append(word)
    return tuple(kept)


def sources_in(compiled: Path) -> list[Path]:
    """A unity build compiles files that only include the sources."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [(ROOT / name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def group_sources(build: Path, sources: set[Path]) -> dict[Unit, list[Path]]:
    units: dict[Unit, list[Path]] = defaultdict(list)
    pending = set(sources)
    for database in (build / "compile_commands.json", *build.glob("**/*.commands.json")):
        for entry in json.loads(database.read_text()):
            for source in sources_in(Path(entry["file"])):
                if source in pending:
                    pending.remove(source)
                    units[source.parent, parsing_flags(entry["command"])].append(source)
    if pending:
        sys.exit("No compile command for: " + ", ".join(map(str, sorted(pending))))
    return units


def check(unit_file: Path, flags: tuple[str, ...], sources: list[Path], toolchain: Path) -> bool:
    unit_file.write_text(
        "".join(f'#include "{s}"  // NOLINT(bugprone-suspicious-include)\n' for s in sources)
    )
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(ROOT))}/(src|include|ptx-jit|stubs|tests|bench|tools)/",
        str(unit_file),
        "--",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain}/x86_64-conda-linux-gnu/sysroot",
        f"-idirafter{toolchain}/include",
        "--target=x86_64-conda-linux-gnu",
        *flags,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout, result.stderr, sep="", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--toolchain", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    units = group_sources(options.build, {source.resolve() for source in options.sources})
    folder = options.build.resolve() / "tidy"
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("TRANSOM_JOBS", os.cpu_count() or 1))) as pool:
        checks = [
            pool.submit(check, folder / f"unit{index}.cpp", flags, sources, options.toolchain)
            for index, ((_, flags), sources) in enumerate(units.items())
        ]
        return 0 if all([result.result() for result in checks]) else 1


if __name__ == "__main__":
    sys.exit(main())

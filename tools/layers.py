"""Fails on an include that points up a layer, or across to a part that must stand alone."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# For each folder, its parts from the top down. A part may include itself and the lines below its own. A name
# stands for a subfolder, or for a file without its suffix.
LAYERS = {
    "": ["src/cli", "src/check", "src/driver src/runtime src/libraries src/loader", "src/core",
         "src/hsa src/image src/emulator", "ptx-jit stubs", "src/support include"],
    "src/core": ["process", "graph", "copy", "texture", "launch", "code", "memory", "stream", "device",
                 "base"],
    "ptx-jit": ["compiler", "pipeline", "inspection", "lower passes warps matrices workarounds", "ir",
                "program", "syntax", "client", "device target"],
    "src/libraries": ["cublas cudnn cufft cupti curand cusolver cusparse nvml", "dense rocm sparse",
                      "common"],
    "src/emulator": ["install", "kfd", "engine", "compiler timing caches", "isa", "tlb",
                     "memcheck statistics strictness events", "address_space", "gpu_model"],
}  # fmt: skip


def place_of(path: Path, folder: str) -> tuple[int, str]:
    """The layer and the part of a file within a folder."""
    inner = path.relative_to(folder).with_suffix("")
    for depth, line in enumerate(LAYERS[folder]):
        for part in line.split():
            if inner.is_relative_to(part):
                return depth, part
    sys.exit(f"{path} is in no layer; add it to tools/layers.py")


def included_by(source: Path) -> list[Path]:
    names = re.findall(r'^#include "(.*)"', (ROOT / source).read_text(), re.MULTILINE)
    candidates = (Path(base, name) for name in names for base in ("", "src", "include"))
    return [path for path in candidates if (ROOT / path).is_file()]


def problems_of(source: Path) -> list[str]:
    problems = []
    for header in included_by(source):
        for folder in LAYERS:
            if not source.is_relative_to(folder) or not header.is_relative_to(folder):
                continue
            (depth, part), (other_depth, other) = place_of(source, folder), place_of(header, folder)
            if other != part and other_depth <= depth:
                problems.append(f"{source} includes {header}, but {other} is not below {part}")
    return problems


def main() -> int:
    sources = [
        Path(name) for name in sys.argv[1:] if name.startswith(("src/", "ptx-jit/", "stubs/", "include/"))
    ]
    problems = [problem for source in sources for problem in problems_of(source)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

"""Measures how the compiler's CPU time grows with the size of a kernel, for shapes that strain LLVM."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PROLOGUE = """.version 7.0 .target sm_80 .address_size 64
.visible .entry k(.param .u64 cells, .param .u32 count) {
.reg .b32 i, n, x, y, tid; .reg .b64 base, a, b; .reg .pred p;
ld.param.u64 base, [cells]; ld.param.u32 n, [count];
mov.u32 tid, %tid.x; mov.u32 x, tid; mul.wide.u32 b, x, 4; add.u64 a, base, b;
"""


def step(number: int) -> str:
    return (
        f"ld.global.u32 y, [a+{number * 128}]; mad.lo.u32 x, x, {number + 3}, y;"
        f" st.global.u32 [a+{number * 128 + 4}], x;\n"
    )


def loops(count: int, bound: str = "n") -> str:
    return "".join(
        f"mov.u32 i, 0; L{k}: {step(k)} add.u32 i, i, 1; setp.lt.u32 p, i, {bound}; @p bra L{k};\n"
        for k in range(count)
    )


def switch_cases(count: int) -> str:
    labels = ", ".join(f"C{k}" for k in range(count))
    cases = "".join(f"C{k}: {step(k)} bra DONE;\n" for k in range(count))
    return f"ld.global.u32 i, [a]; CASES: .branchtargets {labels}; brx.idx i, CASES;\n{cases}DONE:\n"


def compared_cases(count: int) -> str:
    """A switch as nvcc usually writes it: a binary search, which ends in tests for equality."""

    def search(first: int, end: int) -> str:
        if end - first <= 3:
            return (
                "".join(f"setp.eq.u32 p, i, {3 * k}; @p bra C{k};\n" for k in range(first, end))
                + "bra DONE;\n"
            )
        middle = (first + end) // 2
        test = f"setp.ge.u32 p, i, {3 * middle}; @p bra FROM{middle};\n"
        return f"{test}{search(first, middle)}FROM{middle}: {search(middle, end)}"

    cases = "".join(f"C{k}: {step(k)} bra DONE;\n" for k in range(count))
    return f"ld.global.u32 i, [a];\n{search(0, count)}{cases}DONE:\n"


def spin_locks(count: int) -> str:
    return "".join(
        f"L{k}: atom.global.cas.b32 y, [base+{k * 4}], 0, 1; setp.ne.u32 p, y, 0; @p bra L{k};\n"
        f"membar.gl; {step(k)} membar.gl; atom.global.exch.b32 y, [base+{k * 4}], 0;\n"
        for k in range(count)
    )


# Each with a size that real programs reach.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "loops": (loops, 120),
    "divergent-loops": (lambda count: loops(count, "tid"), 120),
    "switch-table": (switch_cases, 120),
    "switch-search": (compared_cases, 120),
    "spin-locks": (spin_locks, 12),
}


def kernel(shape: str, count: int) -> str:
    return f"{PROLOGUE}{SHAPES[shape][0](count)}st.global.u32 [a], x; ret; }}\n"


def cpu_seconds(transom: Path, gpu: str, ptx: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "kernel.ptx"
        source.write_text(ptx)
        before = os.times()
        subprocess.run(
            [transom, "compile", source, "--gpu", gpu, "-o", Path(folder) / "kernel.co"],
            check=True,
            env={**os.environ, "TRANSOM_CACHE_DIR": folder},
        )
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"some of {', '.join(SHAPES)}")
    parser.add_argument("--gpus", default="gfx1100,gfx942")
    parser.add_argument("--transom", type=Path, default=ROOT / "build/bin/transom")
    options = parser.parse_args()
    print("| Shape | GPU | Usual size | CPU seconds | At 3 times | At 10 times |\n|---|---|--:|--:|--:|--:|")
    for shape in options.shapes or SHAPES:
        usual = SHAPES[shape][1]
        for gpu in options.gpus.split(","):
            times = [cpu_seconds(options.transom, gpu, kernel(shape, usual * scale)) for scale in (1, 3, 10)]
            print(
                f"| {shape} | {gpu} | {usual} | " + " | ".join(f"{time:.2f}" for time in times) + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()

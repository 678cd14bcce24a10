"""How compile time and memory grow when a kernel or a module is ten times larger."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from builds import Builds
from report import markdown

SIZES = 100, 1000


def repeated(piece: str, count: int) -> str:
    return "".join(piece.format(n=n, offset=1024 * n) for n in range(count))


def kernel(name: str, piece: str, count: int) -> str:
    """Repeats a piece of PTX that updates %f0."""
    return f""".entry {name}(.param .u64 data, .param .u32 size) {{
        .reg .pred %p; .reg .b32 %r<3>; .reg .f32 %f<3>; .reg .b64 %a, %d; .shared .f32 tile[1024];
        mov.u32 %r0, %tid.x; ld.param.u32 %r1, [size]; ld.param.u64 %a, [data];
        mul.wide.u32 %d, %r0, 4; add.u64 %a, %a, %d; ld.global.f32 %f0, [%a];
        {repeated(piece, count)} st.global.f32 [%a], %f0; ret; }}\n"""


WORK = """ld.global.f32 %f1, [%a + {offset}]; fma.rn.f32 %f2, %f0, %f1, %f1; max.f32 %f2, %f2, %f0;
    fma.rn.f32 %f2, %f2, %f2, %f1; sub.f32 %f0, %f2, %f0; st.global.f32 [%a + {offset} + 512], %f2;\n"""
BRANCH = "setp.gt.f32 %p, %f0, {n}.0; @%p bra skip{n};" + WORK + "skip{n}:\n"
LOOP = (
    "mov.u32 %r2, %r0; again{n}:"
    + WORK
    + "add.u32 %r2, %r2, 32; setp.lt.u32 %p, %r2, %r1; @%p bra again{n};\n"
)
EXCHANGE = """shfl.sync.bfly.b32 %f0, %f0, 1, 31, -1; shl.b32 %r2, %r0, 2; st.shared.f32 [%r2], %f0;
    bar.sync 0; ld.shared.f32 %f0, [%r2 + 4];"""
# Its exit bounds the same number as every earlier loop's.
COUNTED_LOOP = (
    "mov.u32 %r2, 0; again{n}:" + WORK + "add.u32 %r2, %r2, 1; setp.lt.u32 %p, %r2, %r1; @%p bra again{n};\n"
)
SPIN_LOCK = (
    "lock{n}: atom.global.cas.b32 %r2, [%d + {offset}], 0, 1; setp.ne.u32 %p, %r2, 0; @%p bra lock{n};"
    " membar.gl;" + WORK + "membar.gl; atom.global.exch.b32 %r2, [%d + {offset}], 0;\n"
)


def switch(count: int, is_table: bool) -> str:
    """As nvcc writes one: a table of branches, or a binary search that ends in tests for equality."""

    def search(first: int, end: int) -> str:
        if end - first <= 3:
            return (
                "".join(f"setp.eq.u32 %p, %r2, {3 * n}; @%p bra case{n};" for n in range(first, end))
                + "bra done;\n"
            )
        middle = (first + end) // 2
        test = f"setp.ge.u32 %p, %r2, {3 * middle}; @%p bra from{middle};"
        return f"{test}{search(first, middle)}from{middle}: {search(middle, end)}"

    table = f"cases: .branchtargets {', '.join(f'case{n}' for n in range(count))}; brx.idx %r2, cases;"
    cases = repeated("case{n}:" + WORK + "bra done;", count)
    return kernel("k", f"ld.global.u32 %r2, [%a];{table if is_table else search(0, count)}{cases}done:", 1)


SHAPES: dict[str, Callable[[int], str]] = {
    "Straight-line code": lambda count: kernel("k", WORK, count),
    "Divergent branches": lambda count: kernel("k", BRANCH, count),
    "Loops": lambda count: kernel("k", LOOP, count),
    "Loops with one bound": lambda count: kernel("k", COUNTED_LOOP, count),
    "Switch cases, by table": lambda count: switch(count, is_table=True),
    "Switch cases, by search": lambda count: switch(count, is_table=False),
    "Spin locks": lambda count: kernel("k", SPIN_LOCK, count),
    "Shuffles and barriers": lambda count: kernel("k", EXCHANGE + WORK, count),
    "Other kernels in the module": lambda count: "".join(
        kernel("k" + str(n or ""), WORK, 20) for n in range(count)
    ),
}


def compile_cost(builds: Builds, ptx: str, gpu: str) -> tuple[float, float]:
    """CPU seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "k.ptx")
        source.write_text(".version 8.0\n.target sm_80\n.address_size 64\n" + ptx)
        command = [builds.transom, "compile", source, "--kernel", "k", "--gpu", gpu, "-o", Path(folder, "k")]
        process = subprocess.Popen(list(map(str, command)), env=os.environ | {"TRANSOM_CACHE_DIR": folder})
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit("the compiler failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def table(builds: Builds, gpu: str) -> str:
    rows = [[gpu, *(f"{size} pieces" for size in SIZES), "Growth in time", "Growth in memory"]]
    for name, make in SHAPES.items():
        small, large = (compile_cost(builds, make(size), gpu) for size in SIZES)
        costs = (f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (small, large))
        rows.append([name, *costs, *(f"{b / a:.1f}" for a, b in zip(small, large, strict=True))])
    return markdown(rows)

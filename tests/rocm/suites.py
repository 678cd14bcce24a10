"""Runs AMD's own code on the emulated GPUs, and Transom on the newest ROCr. `./dev rocm` starts it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "build/tests"
TRANSOM = ROOT / "build/bin/transom"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# The tests' RPATH would otherwise bring in the toolchain's HIP and ROCr.
HIP = f"{LIBRARIES}/libhsa-runtime64.so.1:{LIBRARIES}/libamdhip64.so.6"
BACKEND_TESTS = Path("/usr/libexec/x86_64-linux-gnu/llama.cpp-tests/test-backend-ops")
CUDA_BACKEND = f"/opt/ggml-cuda{LIBRARIES}/ggml/backends0/libggml-cuda.so"
LAPACK_CASES = "LU\\, Cholesky*,The 64-bit interface*"
# The operations of a llama model, each with a pattern that keeps its smaller cases.
LLAMA_OPERATIONS = {
    "MUL_MAT": r"type_a=(f32|f16|q8_0|q4_K|q6_K),type_b=f32,m=16,n=(1|8|9|16),k=256,",
    "FLASH_ATTN_EXT": r"hsk=(64|128),hsv=\1,nh=4,nr23=\[1,1\],kv=512,nb=(1|32),"
    r"mask=1,sinks=0,max_bias=0.*=0\.0+,.*type_K.*=f16",
    "RMS_NORM": r"ne=\[64,",
    "SOFT_MAX": r"ne=\[16,16,",
    "ROPE": r"ne_a=\[128,32,2,1\]",
    "GET_ROWS": r"type=(f16|q8_0),n=256",
    "SWIGLU": r"ne_a=\[128,",
    "ADD": r"ne=\[10,5,4,3\]",
}


class Failure(Exception):
    pass


def run(*command, **variables):
    """Returns what the command printed, and the names of the kernels that it launched."""
    with tempfile.NamedTemporaryFile("r") as statistics:
        settings = {"TRANSOM_EMULATOR_CHECKS": "1,precautions", "TRANSOM_STATS": statistics.name, **variables}
        result = subprocess.run(
            ["timeout", "1800", *map(str, command)],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if result.returncode != 0:
            raise Failure(f"{Path(command[-1]).name}: status {result.returncode}\n{result.stdout[-4000:]}")
        kernels = json.loads(Path(statistics.name).read_text() or "{}").get("kernels", [])
    return result.stdout, [kernel["name"] for kernel in kernels]


def under_transom(gpu, *command, **variables):
    return run(TRANSOM, "run", "--emulate", gpu, "--", *command, **variables)


def summary(output):
    return re.findall(r"\d+ assertions? in \d+ test cases?", output)[-1]


def emulator(_):
    # hiprtc's own LLVM does not know RDNA 4's rule for scalar registers.
    settings = {"TRANSOM_EMULATOR_CHECKS": "load-waits,wait-states"}
    return summary(run(TESTS / "emulator-tests", "[hsa]", LD_PRELOAD=HIP, **settings)[0])


def programs(gpu):
    sources = [path for group in ("basic", "ptx") for path in (ROOT / "tests/programs" / group).glob("*.cu")]
    failures = []
    for source in sorted(sources):
        try:
            under_transom(gpu, TESTS / f"programs/{source.stem}-13-static", TRANSOM_PASSES="verify")
        except Failure as failure:
            failures.append(str(failure))
    if failures:
        raise Failure("\n".join(failures))
    return f"{len(sources)} programs"


def conformance(gpu):
    return summary(run(TESTS / "conformance-tests", "[varying]", "--rng-seed", 1, TRANSOM_EMULATE=gpu)[0])


def through_bridge(gpu, cases, program="blas-tests", **variables):
    # Code from ROCm's own compiler need not follow the rules that ours does.
    settings = {"TRANSOM_ROCBLAS": LIBRARIES, "OPENBLAS_NUM_THREADS": 1, "TRANSOM_EMULATOR_CHECKS": 0}
    return under_transom(gpu, TESTS / program, cases, LD_PRELOAD=HIP, **settings, **variables)


def library(gpu, cases, pattern, **variables):
    output, kernels = through_bridge(gpu, cases, **variables)
    own = [name for name in kernels if re.search(pattern, name)]
    if not own or "using the built-in kernels" in output:
        raise Failure(f"the built-in kernels did the work\n{output}")
    return f"{summary(output)}, on {len(own)} of the library's kernels"


def blas(gpu):
    return library(gpu, "[blas]", "rocblas|Cijk_")


def captured(gpu):
    output, kernels = through_bridge(gpu, "[captured]")
    if not all(any(part in name for name in kernels) for part in ("Cijk_", "rocblas_dot")):
        raise Failure(f"the graph lacks rocBLAS's kernels: {kernels}\n{output}")
    return summary(output)


def lt(gpu):
    return library(gpu, "[lt],*FP8*", "Cijk_")


def fft(gpu):
    return library(gpu, "[cufft]~[long]", "fft_rtc", program="fft-rand-sparse-tests")


def convolutions(gpu):
    # Debian's MIOpen lacks the tuned kernels, which come without sources.
    solvers = ";".join(f"ConvDirectNaiveConv{direction}" for direction in ("Fwd", "Bwd", "Wrw"))
    settings = {"MIOPEN_DEBUG_FIND_ONLY_SOLVER": solvers, "MIOPEN_DEBUG_CONV_GEMM": 0}
    # It has clang take /usr/include for a system folder, and then the C++ headers cannot find the C ones.
    settings["CCC_OVERRIDE_OPTIONS"] = r"#s/^(-isystem)?.usr.include.?$/\1none/"
    return library(gpu, "[usual]", "naive_conv", program="cudnn-tests", **settings)


def lapack(gpu):
    # rocSOLVER 6.4's potf2 overwrites a pivot with no barrier after its reads, so its waves keep pace.
    # Its getf2 compares a stale size for the row that it has just swapped, and may take the next best pivot.
    return library(gpu, LAPACK_CASES, "rocsolver", TRANSOM_EMULATOR_KEEP_PACE=1, LAPACK_ANY_PIVOTS=1)


def bridge(gpu):
    output, kernels = through_bridge(gpu, "GEMM with mixed types")
    if f"no kernels for {gpu}" not in output or not kernels:
        raise Failure(f"rocBLAS should have given way to the built-in kernels\n{output}")
    for case in ("[faulting]", "[exiting]"):
        through_bridge("gfx90a", case)
    return summary(output)


def llama_operations(backend, start):
    total = 0
    for operation, sizes in LLAMA_OPERATIONS.items():
        output, kernels = start(BACKEND_TESTS, "-b", backend, "-p", sizes, "-o", operation)
        counts = re.search(r"(\d+)/\1 tests passed", output)
        if not counts or counts[1] == "0" or not kernels:
            raise Failure(f"{operation}: nothing ran on the GPU\n{output[-4000:]}")
        total += int(counts[1])
    return f"{total} cases of {len(LLAMA_OPERATIONS)} operations match the CPU's"


def llama(gpu):
    settings = {
        "TRANSOM_EMULATE": gpu,
        "TRANSOM_EMULATOR_CHECKS": 0,
        "LD_PRELOAD": TESTS / "libinstall-emulator.so",
    }
    return llama_operations("ROCm0", lambda *command: run(*command, **settings))


def llama_cuda(gpu):
    settings = {"GGML_BACKEND_PATH": CUDA_BACKEND, "HIP_VISIBLE_DEVICES": -1}
    return llama_operations("CUDA0", lambda *command: under_transom(gpu, *command, **settings))


SUITES = {
    emulator: ["all"],
    programs: ["gfx950", "gfx1100"],
    conformance: ["gfx950"],
    blas: ["gfx90a", "gfx1100"],
    captured: ["gfx90a", "gfx1100"],
    lt: ["gfx90a", "gfx1100", "gfx1201"],
    fft: ["gfx942", "gfx1100"],
    convolutions: ["gfx90a"],
    lapack: ["gfx90a", "gfx1100"],
    bridge: ["gfx942"],
    llama: ["gfx90a", "gfx1100"],
    llama_cuda: ["gfx90a", "gfx1100"],
}


def main():
    by_name = {suite.__name__: suite for suite in SUITES}
    chosen = [argument.partition("/")[::2] for argument in sys.argv[1:] or by_name]
    if unknown := [name for name, _ in chosen if name not in by_name]:
        sys.exit(f"There is no suite called {unknown[0]}; the suites are {', '.join(by_name)}.")
    status = 0
    for name, only in chosen:
        for gpu in [only] if only else SUITES[by_name[name]]:
            start = time.monotonic()
            try:
                verdict = f"Pass: {by_name[name](gpu)}"
            except Failure as failure:
                verdict, status = f"FAIL: {failure}", 1
            print(f"{name}/{gpu}, {time.monotonic() - start:.0f} s. {verdict}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())

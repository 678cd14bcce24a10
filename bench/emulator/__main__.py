"""Times the emulator against PoCL, on one core and on two, with the kernels that OpenCL C can express."""

import argparse
import os
import statistics
import sys

import compare  # noqa: F401 (it registers the benchmarks)
from builds import FOLDER, KERNELS, Builds
from gpu import Job
from measure import run_job
from problem import BENCHMARKS, Problem, make_problem

from emulator.opencl import from_cuda

POCL = FOLDER.parent / ".toolchain-pocl"


def milliseconds(job: Job, cores: int, problems: dict[str, Problem], builds: Builds) -> dict[str, float]:
    """Of each kernel's fastest round, if its results are right."""
    variables = {
        "TRANSOM_SPECIALISE": "off",
        "OCL_ICD_VENDORS": str(POCL / "etc/OpenCL/vendors"),
        "POCL_CACHE_DIR": str(builds.folder / "pocl"),
        "POCL_CPU_MAX_CU_COUNT": str(cores),
    }
    outcomes = run_job(builds, "gpu" if job.emulated else "emulator.opencl", job, variables, cores)
    for name, outcome in outcomes.items():
        if error := problems[name].first_error(outcome.buffers):
            sys.exit(f"{name}, on {job.emulated or 'PoCL'}: {error}")
    return {name: outcome.milliseconds for name, outcome in outcomes.items()}


def table(times: list[dict[str, float]]) -> str:
    """Takes PoCL's times on one core and on two, then the emulator's."""
    lines = [
        "| Kernel | PoCL, ms | Emulator, ms | Ratio | PoCL's speed-up | Emulator's speed-up |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    rows = {}
    for name in times[0]:
        pocl_alone, pocl, alone, emulator = (side[name] for side in times)
        rows[name] = [pocl, emulator, emulator / pocl, pocl_alone / pocl, alone / emulator]
    rows["**Geometric mean**"] = [statistics.geometric_mean(c) for c in zip(*rows.values(), strict=True)]
    lines += [f"| {name} | " + " | ".join(f"{x:.2f}" for x in row) + " |" for name, row in rows.items()]
    return "\n".join(lines) + "\n"


def main() -> None:
    sources = {name: from_cuda((KERNELS / f"{name}.cu").read_text()) for name in BENCHMARKS}
    usable = {name: source.encode() for name, source in sources.items() if source}
    parser = argparse.ArgumentParser(prog="./dev bench emulator", description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="only these, of: " + ", ".join(usable))
    parser.add_argument("--emulate", default="gfx1100", metavar="GPU", help="the GPU (gfx1100)")
    parser.add_argument("--scale", type=int, default=144, help="of the problems (144)")
    parser.add_argument("--rounds", type=int, default=10, help="of which the fastest counts (10)")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(usable):
        parser.error(f"there is no kernel {min(unknown)} in OpenCL C")
    if min(options.scale, options.rounds) < 1:
        parser.error("the scale and the rounds must be positive")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs two cores")
    builds = Builds(FOLDER.parent / "build", "nvcc")
    problems = {name: make_problem(name, options.scale) for name in options.kernels or usable}
    ptx = builds.ptx().read_bytes()
    jobs = [
        Job(
            POCL / "lib",
            False,
            None,
            options.rounds,
            {n: (usable[n], p.launches) for n, p in problems.items()},
        ),
        Job(
            builds.libraries,
            False,
            options.emulate,
            options.rounds,
            {n: (ptx, p.launches) for n, p in problems.items()},
        ),
    ]
    results = table([milliseconds(job, cores, problems, builds) for job in jobs for cores in (1, 2)])
    (builds.folder / "emulator.md").write_text(results)
    print(f"{results}\nTimes are on two cores; a speed-up is over one. Wrote emulator.md in {builds.folder}")


main()

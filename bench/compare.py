"""Compares translated kernels with native HIP: by time on a real AMD GPU, else by executed instructions."""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import problems_arrays  # noqa: F401
import problems_irregular  # noqa: F401
import problems_learning  # noqa: F401
import problems_science  # noqa: F401
import report
import scaling
from builds import FOLDER, Builds
from chain import chain_table, measure_chain
from launch_cost import launch_table, measure_launches
from measure import SIDES, Results, Runner
from problem import BENCHMARKS, make_problem

EMULATED_GPUS = ["gfx1100", "gfx942"]
COUNTS = FOLDER / "counts.tsv"
RESULTS_VERSION = 1
ESTIMATED_SCALE = 64


def real_gpu(builds: Builds) -> str | None:
    environment = os.environ | {"TRANSOM_EMULATE": "never"}
    info = subprocess.run(
        [builds.transom, "info"], env=environment, capture_output=True, text=True, check=False
    )
    found = re.search(r"^GPU 0\b.*?(gfx\w+)", info.stdout, re.MULTILINE)
    return found[1] if found else None


def measure_emulated(
    builds: Builds, gpus: list[str], sides: list[str], names: list[str]
) -> dict[str, Results]:
    problems = {name: make_problem(name, 1) for name in names}
    return {gpu: Runner(builds, gpu, is_emulated=True).measure(sides, problems) for gpu in gpus}


def measure_times(runner: Runner, sides: list[str], names: list[str], scale: int) -> Results:
    """One problem at a time, since they are large."""
    return {name: runner.measure(sides, {name: make_problem(name, scale)})[name] for name in names}


def add_compile_times(builds: Builds, all_results: dict[str, Results]) -> None:
    for gpu, results in all_results.items():
        for name, row in results.items():
            for side, seconds in builds.compile_seconds(name, gpu).items():
                row[side]["compile_seconds"] = seconds


def count_table(builds: Builds) -> str:
    lines = ["kernel\tgpu\tinstructions\tspecialised\tregisters\tscratch_bytes\n"]
    for gpu, results in measure_emulated(builds, EMULATED_GPUS, list(SIDES[1:]), list(BENCHMARKS)).items():
        for name, row in results.items():
            general = row["translated"]
            counts = report.cost(general), report.cost(row["specialised"])
            cells = name, gpu, *counts, general["registers"], general["scratch_bytes"]
            lines.append("\t".join(map(str, cells)) + "\n")
    return "".join(lines)


def check_counts(builds: Builds) -> None:
    tables = COUNTS.read_text().splitlines(), count_table(builds).splitlines()
    if changes := list(difflib.unified_diff(*tables, "committed", "now", n=0, lineterm="")):
        sys.exit("\n".join([*changes, "If these changes are meant, run: ./dev bench --counts update"]))


def write_reports(
    builds: Builds,
    all_results: dict[str, Results],
    launches: dict[str, dict[str, float]],
    is_emulated: bool,
    is_timed: bool,
) -> None:
    tables = [report.summary(gpu, results) for gpu, results in all_results.items()]
    tables += [launch_table(gpu, times) for gpu, times in launches.items()]
    print("\n".join(tables))
    if not is_timed:
        tables += [report.by_class(gpu, results) for gpu, results in all_results.items()]
    rows = [
        {"name": name, "kind": BENCHMARKS[name].kind, "gpu": gpu, **row}
        for gpu, results in all_results.items()
        for name, row in results.items()
    ]
    document = {"version": RESULTS_VERSION, "emulated": is_emulated, "kernels": rows, "launch_ns": launches}
    title = ("Emulation time" if is_emulated else "Kernel time") if is_timed else "Executed wave instructions"
    title += ", relative to native HIP"
    (builds.folder / "results.md").write_text("\n".join(tables))
    (builds.folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    (builds.folder / "results.svg").write_text(
        report.chart({gpu: report.bars_of(results) for gpu, results in all_results.items()}, title)
    )
    print(f"Wrote results.md, results.json and results.svg in {builds.folder}")


def estimate(builds: Builds, options: argparse.Namespace) -> None:
    sides = [side for side in SIDES if side not in options.skip]
    problems = {
        name: make_problem(name, options.scale or ESTIMATED_SCALE) for name in options.kernels or BENCHMARKS
    }
    document = {}
    for gpu in options.emulate.split(",") if options.emulate else EMULATED_GPUS:
        results = Runner(builds, gpu, is_emulated=True, is_estimated=True).measure(sides, problems)
        chain = measure_chain(builds, gpu)
        print(report.estimates(gpu, results), chain_table(gpu, chain), sep="\n", flush=True)
        document[gpu] = {"kernels": results, "chain_microseconds": chain}
    (builds.folder / "estimates.json").write_text(
        json.dumps({"version": RESULTS_VERSION, "gpus": document}, indent=1) + "\n"
    )


def compare(builds: Builds, options: argparse.Namespace) -> None:
    names = options.kernels or list(BENCHMARKS)
    sides = [side for side in SIDES if side not in options.skip]
    real = None if options.emulate else real_gpu(builds)
    gpus = [real] if real else options.emulate.split(",") if options.emulate else EMULATED_GPUS
    is_timed = bool(real) or options.time
    if is_timed:
        scale = options.scale or (1024 if real else 1)
        all_results = {
            gpu: measure_times(Runner(builds, gpu, not real, is_timed), sides, names, scale) for gpu in gpus
        }
    else:
        all_results = measure_emulated(builds, gpus, sides, names)
    if "compile-time" not in options.skip:
        add_compile_times(builds, all_results)
    launching = [] if "launch-cost" in options.skip else all_results
    launches = {gpu: measure_launches(builds, gpu, is_emulated=not real) for gpu in launching}
    write_reports(builds, all_results, launches, is_emulated=not real, is_timed=is_timed)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "kernels", nargs="*", metavar="KERNEL", help="only these, of: " + ", ".join(BENCHMARKS)
    )
    parser.add_argument("--emulate", metavar="GPUS", help="emulate these, such as gfx1100,gfx942")
    parser.add_argument(
        "--time", action="store_true", help="time emulated GPUs too, which only tries the method"
    )
    parser.add_argument("--estimate", action="store_true", help="only estimate times on full-size GPUs")
    parser.add_argument(
        "--scale", type=int, help="of the problems: 1024 on a real GPU, 64 for estimates, else 1"
    )
    parser.add_argument(
        "--skip", action="append", default=[], choices=["specialised", "compile-time", "launch-cost"]
    )
    parser.add_argument("--counts", choices=["check", "update"], help=f"only check or update {COUNTS.name}")
    parser.add_argument("--scaling", metavar="GPU", help="only show how compile time and memory grow")
    parser.add_argument("--build", type=Path, default=FOLDER.parent / "build", help="Transom's build folder")
    parser.add_argument("--nvcc", default="nvcc", help="the compiler of the CUDA side")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(BENCHMARKS):
        parser.error(f"there is no kernel {min(unknown)}")
    if options.scale is not None and options.scale < 1:
        parser.error("the scale must be positive")
    return options


def main() -> None:
    options = parse_options()
    builds = Builds(options.build.resolve(), options.nvcc)
    if options.counts == "check":
        check_counts(builds)
    elif options.counts == "update":
        COUNTS.write_text(count_table(builds))
    elif options.scaling:
        print(scaling.table(builds, options.scaling))
    elif options.estimate:
        estimate(builds, options)
    else:
        compare(builds, options)


if __name__ == "__main__":
    main()

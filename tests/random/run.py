#!/usr/bin/env python3
"""Builds random CUDA programs for the GPU and for the host, runs both, and reports those that disagree."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from programs import batch_source
from reduction import reduced

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SECONDS_FOR_A_BATCH = 900
# Both builds keep a multiplication apart from an addition. The host's traps at undefined behaviour.
DEVICE_OPTIONS = ("-ptx", "-std=c++17", "-arch=compute_80", "-fmad=false", "-w")
HOST_OPTIONS = (
    *("-x", "c++", "-std=c++20", "-O0", "-shared", "-fPIC", "-ffp-contract=off", "-w"),
    "-frounding-math",  # Otherwise GCC takes 0 - x for -x, if x comes from an unsigned integer.
    *("-fsanitize=undefined,float-cast-overflow", "-fno-sanitize=null,alignment,pointer-overflow"),
    "-fsanitize-undefined-trap-on-error",
)


@dataclass(frozen=True)
class Batch:
    seeds: range
    toolkit: Path
    is_debug: bool
    is_crowded: bool
    stem: Path
    passes: list[str]  # It runs once with each of these for TRANSOM_PASSES.

    def file(self, suffix: str) -> Path:
        return self.stem.with_suffix(suffix)

    def build(self, text: str, host_compiler: Path) -> None:
        """Does nothing if the folder has a build of this text already."""
        source = self.file(".cu")
        if self.file(".so").exists() and source.read_text() == text:
            return
        self.file(".so").unlink(missing_ok=True)
        source.write_text(text)
        own_compiler = self.toolkit / "bin/g++"
        compiler = own_compiler if own_compiler.exists() else host_compiler
        nvcc = [f"{self.toolkit}/bin/nvcc", f"-ccbin={compiler}"]
        options = [*DEVICE_OPTIONS, *(["-G"] if self.is_debug else [])]
        subprocess.run([*nvcc, *options, "-I", HERE, source, "-o", self.file(".ptx")], check=True)
        subprocess.run([host_compiler, *HOST_OPTIONS, "-I", HERE, source, "-o", self.file(".so")], check=True)

    def compare(self, seeds: list[int], runner: Path, gpu: str, passes: str) -> tuple[list[int], str]:
        """Returns the seeds from the first that failed, which may have ruined the context, and the reason."""
        command = map(
            str, ["timeout", SECONDS_FOR_A_BATCH, runner, self.file(".ptx"), self.file(".so"), *seeds]
        )
        environment = {
            "TRANSOM_EMULATOR_CHECKS": "1,precautions",
            **os.environ,
            "TRANSOM_EMULATE": gpu,
            "TRANSOM_PASSES": passes,
        }
        result = subprocess.run(list(command), env=environment, capture_output=True, text=True)
        agreed = set(result.stdout.splitlines())
        reason = result.stderr.strip() or f"exit status {result.returncode}"
        return [seed for seed in seeds if f"{seed} agrees" not in agreed], reason

    def run(self, runner: Path, gpu: str) -> list[int]:
        """Returns the seeds that failed."""
        failed: set[int] = set()
        for passes in self.passes:
            pending = list(self.seeds)
            while pending:
                pending, reason = self.compare(pending, runner, gpu, passes)
                if pending:
                    place = f"{gpu} with {passes}" if passes else gpu
                    print(
                        f"program {pending[0]} of {self.file('.cu')} failed on {place}: {reason}", flush=True
                    )
                    failed.add(pending.pop(0))
        return sorted(failed)

    def reduce(self, host_compiler: Path, runner: Path, gpu: str) -> str:
        """Returns a failing program without the statements that its failure can spare."""

        def failure(lines: list[str]) -> str | None:
            self.build("\n".join(lines), host_compiler)
            pending, reason = self.compare(list(self.seeds), runner, gpu, self.passes[0])
            return re.sub(r"\d+", "", reason) if pending else None

        lines = batch_source(self.seeds, self.is_crowded).splitlines()
        original = failure(lines)
        if original is None:
            sys.exit("the program agrees with the host")
        return "\n".join(reduced(lines, lambda candidate: failure(candidate) == original))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first", type=int, default=0, help="the first program's seed")
    add("--count", type=int, default=100, help="how many programs")
    add("--batch", type=int, default=50, help="how many go into one run of nvcc")
    add("--gpus", nargs="+", default=["gfx1100"], help="emulated GPUs, or 'never'; batches take turns")
    add("--toolkits", nargs="+", type=Path, default=[ROOT / ".toolchain"], help="batches take turns")
    add(
        "--passes",
        nargs="+",
        default=[os.environ.get("TRANSOM_PASSES", "")],
        help="values of TRANSOM_PASSES; every batch runs with each",
    )
    add("--debug-every", type=int, default=0, metavar="N", help="build every Nth batch with -G")
    add("--crowded", action="store_true", help="programs with more values than there are registers")
    add("--folder", type=Path, help="keep the sources and builds here, and reuse them")
    add("--source", type=Path, help="run the first program from this file, such as one that --reduce made")
    add("--build-only", action="store_true")
    add("--reduce", action="store_true", help="print a shorter program that fails as the first does")
    add("--runner", type=Path, default=ROOT / "build/tests/random-runner")
    add("--host-compiler", type=Path, default=ROOT / ".toolchain/bin/g++")
    options = parser.parse_args()
    if options.count < 1 or options.batch < 1 or options.first < 0:
        parser.error("--count and --batch must be positive, and --first must not be negative")
    if options.reduce or options.source:
        options.count = 1
    return options


def plan_batches(options: argparse.Namespace, folder: Path) -> list[Batch]:
    batches = []
    end = options.first + options.count
    for index, first in enumerate(range(options.first, end, options.batch)):
        toolkit = options.toolkits[index % len(options.toolkits)].resolve()
        is_debug = options.debug_every > 0 and (index + 1) % options.debug_every == 0
        name = f"{first}-{toolkit.name.strip('.').replace('.', '_')}{'-debug' if is_debug else ''}"
        batches.append(
            Batch(
                range(first, min(first + options.batch, end)),
                toolkit,
                is_debug,
                options.crowded,
                folder / name,
                options.passes,
            )
        )
    return batches


def main() -> int:
    options = parse_options()
    failed: list[int] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for index, batch in enumerate(plan_batches(options, folder)):
            if options.reduce:
                print(batch.reduce(options.host_compiler, options.runner, options.gpus[0]))
                return 1
            source = (
                options.source.read_text() if options.source else batch_source(batch.seeds, batch.is_crowded)
            )
            batch.build(source, options.host_compiler)
            if not options.build_only:
                gpu = options.gpus[index % len(options.gpus)]
                failures = batch.run(options.runner, gpu)
                agreed = len(batch.seeds) - len(failures)
                print(f"{batch.stem.name} on {gpu}: {agreed} of {len(batch.seeds)} agree", flush=True)
                failed += failures
    if not options.build_only:
        print(f"{options.count - len(failed)} of {options.count} programs agree; failed: {failed or 'none'}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

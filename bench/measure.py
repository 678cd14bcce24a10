"""Runs each side of the comparison, checks its results, and gathers its figures."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from builds import FOLDER, Builds
from gpu import Job, Outcome
from problem import Problem

SIDES = ("native", "translated", "specialised")
# Figures by kernel, then by side, then by name.
Figures = dict[str, float]
Results = dict[str, dict[str, Figures]]

HOT_AFTER = 3  # Launches. Every problem shows by then which of its arguments vary.
WARM_ROUNDS = HOT_AFTER + 1
TIMED_ROUNDS = 20


def waves_per_simd(gpu: str, registers: int) -> int:
    """As far as vector registers limit them."""
    if gpu.startswith("gfx9"):
        available, granule, most = 512, 8, 8
    elif gpu in ("gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"):
        available, granule, most = 1536, 24, 16
    else:
        available, granule, most = 1024, 16, 16
    return min(most, available // (-(-max(registers, 1) // granule) * granule))


def run_job(
    builds: Builds, module: str, job: Job, variables: dict[str, str], cores: int | None = None
) -> dict[str, Any]:
    """Gives the job to the module's `main`, in a process of its own, on some cores or on all."""
    environment = {"TRANSOM_CACHE_DIR": str(builds.folder / "cache"), **os.environ, **variables}
    with tempfile.TemporaryDirectory() as folder:
        files = job_file, outcome_file = Path(folder, "job"), Path(folder, "outcomes")
        job_file.write_bytes(pickle.dumps(job))
        subprocess.run(
            [sys.executable, "-B", "-c", f"import {module}; {module}.main()", *map(str, files)],
            cwd=FOLDER,
            env=environment | {"TRANSOM_EMULATE": job.emulated or "never"},
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
            check=True,
        )
        outcomes: dict[str, Any] = pickle.loads(outcome_file.read_bytes())
    return outcomes


def figures_in(outcome: Outcome) -> Figures:
    figures = {key: value for key, value in outcome.counts.items() if key not in ("name", "estimate")}
    if estimate := outcome.counts.get("estimate"):
        figures["estimated_microseconds"] = estimate["nanoseconds"] / 1000
    return figures


class Runner:
    def __init__(
        self, builds: Builds, gpu: str, is_emulated: bool, is_timed: bool = False, is_estimated: bool = False
    ) -> None:
        self.builds, self.gpu, self.is_emulated = builds, gpu, is_emulated
        self.is_timed, self.is_estimated = is_timed, is_estimated

    def run(self, side: str, problems: dict[str, Problem]) -> dict[str, Outcome]:
        is_native = side == "native"
        kernels = {
            name: (
                (self.builds.code_object(name, self.gpu) if is_native else self.builds.ptx()).read_bytes(),
                p.launches,
            )
            for name, p in problems.items()
        }
        # An estimate finds the caches warm on every side.
        rounds = (
            TIMED_ROUNDS
            if self.is_timed
            else WARM_ROUNDS + 1
            if side == "specialised"
            else 1 + self.is_estimated
        )
        job = Job(self.builds.libraries, is_native, self.gpu if self.is_emulated else None, rounds, kernels)
        with tempfile.TemporaryDirectory() as folder:
            variables = {
                "TRANSOM_STATS": str(Path(folder, "statistics")) if job.emulated else "",
                "TRANSOM_PROFILE": str(int(self.is_estimated)),
                "TRANSOM_SPECIALISE": "wait" if side == "specialised" else "off",
                "TRANSOM_SPECIALISE_AFTER": str(HOT_AFTER),
            }
            return run_job(self.builds, "gpu", job, variables)

    def measure(self, sides: list[str], problems: dict[str, Problem]) -> Results:
        results: Results = {name: {} for name in problems}
        general: dict[str, Outcome] = {}
        for side in sides:
            outcomes = self.run(side, problems)
            for name, outcome in outcomes.items():
                error = problems[name].first_error(outcome.buffers)
                if side == "specialised" and outcome.buffers != general[name].buffers:
                    error = "its results differ from the general kernel's"
                if error:
                    sys.exit(f"{name}, {side}, on {self.gpu}: {error}")
                results[name][side] = (
                    {"milliseconds": outcome.milliseconds} if self.is_timed else figures_in(outcome)
                )
                if side != "specialised":  # The API describes only the general kernel.
                    results[name][side] |= {
                        "registers": outcome.registers,
                        "waves_per_simd": waves_per_simd(self.gpu, outcome.registers),
                        "scratch_bytes": outcome.scratch_bytes,
                    }
            if side == "translated":
                general = outcomes
        return results

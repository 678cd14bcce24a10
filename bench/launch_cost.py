"""Compares the host CPU time of a kernel launch with HIP's."""

import statistics
import subprocess

from builds import FOLDER, Builds

ROUNDS = 15
WAYS = {
    "hip": "`hipModuleLaunchKernel`",
    "driver": "`cuLaunchKernel`",
    "shared": "`<<<>>>`, Transom's cudart",
    "static": "`<<<>>>`, NVIDIA's static cudart",
    "graph": "A kernel in a graph replay",
}


def measure_launches(builds: Builds, gpu: str, is_emulated: bool) -> dict[str, float]:
    """Nanoseconds for each way of launching. The ways take turns, so that they meet the same conditions."""
    path = FOLDER / "launch_cost.cu"

    def program(runtime: str) -> str:
        command = [builds.nvcc, "-O2", "-arch=sm_80", "-cudart", runtime, str(path), "-lcuda", "-ldl", "-o"]
        inputs = [path.read_text(), *command]
        return str(
            builds.kept("launch_cost", inputs, lambda made: subprocess.run([*command, made], check=True))
        )

    kernel = next(line for line in path.read_text().splitlines() if "__global__" in line)
    code = builds.kept(f"idle.{gpu}", [kernel], lambda made: made.write_bytes(builds.hiprtc(kernel, gpu)))
    shared = program("shared")
    arguments = {
        "hip": [shared, "hip", str(builds.libraries), str(code), *([gpu] if is_emulated else [])],
        "driver": [shared, "driver"],
        "shared": [shared, "runtime"],
        "static": [program("static"), "runtime"],
        "graph": [shared, "graph"],
    }
    launcher = [str(builds.transom), "run", "--emulate", gpu if is_emulated else "never", "--"]
    rounds = [
        {way: float(subprocess.check_output(launcher + arguments[way])) for way in WAYS}
        for _ in range(ROUNDS)
    ]
    return {way: statistics.median(times[way] for times in rounds) for way in WAYS}


def launch_table(gpu: str, times: dict[str, float]) -> str:
    lines = [f"| Launch on {gpu} | Host CPU time, ns | Relative to HIP |", "|---|---|---|"]
    lines += [f"| {WAYS[way]} | {time:.0f} | {time / times['hip']:.2f} |" for way, time in times.items()]
    return "\n".join(lines) + "\n"

"""Estimates the time of a chain of small kernels that depend on one another, in a stream and in a graph."""

import ctypes
import pickle
import sys
import tempfile
from pathlib import Path

import report
from builds import Builds
from estimates import take_figures
from gpu import Api, Job, launch_kernel, size_of
from measure import run_job
from problem import buffers_of, make_problem

KERNEL = "saxpy"
LENGTH = 500


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    api = Api(job)
    assert api.emulator
    image, launches = job.kernels[KERNEL]
    function = api.create("ModuleGetFunction", api.create("ModuleLoadData", image), KERNEL.encode())
    addresses = {id(buffer): api.create("MemAlloc_v2", size_of(buffer)) for buffer in buffers_of(launches)}
    stream, graph = api.create("StreamCreateWithPriority", 1, 0), ctypes.c_void_p()

    def launch_all() -> None:
        for _ in range(LENGTH):
            launch_kernel(api, function, launches[0], addresses, stream)

    api.call("StreamBeginCapture_v2", stream, 0)
    launch_all()
    api.call("StreamEndCapture", stream, ctypes.byref(graph))
    executable = api.create("GraphInstantiateWithFlags", graph, ctypes.c_uint64(0))
    times = {}
    for way, run in ("stream", launch_all), ("graph", lambda: api.call("GraphLaunch", executable, stream)):
        for _ in range(job.rounds):
            run()
            api.call("StreamSynchronize", stream)
            times[way] = take_figures(api.emulator)["estimated_microseconds"] / LENGTH
    Path(sys.argv[2]).write_bytes(pickle.dumps(times))


def measure_chain(builds: Builds, gpu: str) -> dict[str, dict[str, float]]:
    """Microseconds for each kernel, by side and by way of launching."""
    times = {}
    # The last stands for kernels that cannot be fused.
    sides = {"native": builds.code_object(KERNEL, gpu), "translated": builds.ptx(), "unfused": builds.ptx()}
    for side, module in sides.items():
        job = Job(
            builds.libraries,
            side == "native",
            gpu,
            2,
            {KERNEL: (module.read_bytes(), make_problem(KERNEL, 1).launches)},
        )
        with tempfile.TemporaryDirectory() as folder:
            variables = {
                "TRANSOM_STATS": str(Path(folder, "statistics")),
                "TRANSOM_PROFILE": "1",
                "TRANSOM_SPECIALISE": "wait",
                "TRANSOM_PASSES": "skip=find-footprints" if side == "unfused" else "",
            }
            times[side] = run_job(builds, "chain", job, variables)
    return times


def chain_table(gpu: str, times: dict[str, dict[str, float]]) -> str:
    rows = [
        [
            f"In a {way}",
            f"{native:.2f}",
            *(f"{times[side][way] / native:.2f}" for side in ("translated", "unfused")),
        ]
        for way, native in times["native"].items()
    ]
    return report.markdown(
        [[f"A chain on {gpu}, estimated time", "Native us", "Translated", "Unfused"], *rows]
    )

"""Runs launches through CUDA's driver API or through HIP. `main` takes a job, in a process of its own."""

import ctypes
import os
import pickle
import sys
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from estimates import take_statistics
from problem import Argument, Launch, buffers_of

HIP_NAMES = {"MemAlloc_v2": "Malloc", "MemFree_v2": "Free", "LaunchKernel": "ModuleLaunchKernel"}
LOCAL_SIZE_BYTES, NUM_REGS = 3, 4


@dataclass
class Job:
    libraries: Path  # Transom's.
    is_native: bool
    emulated: str | None
    rounds: int  # Each starts from the same inputs.
    kernels: dict[str, tuple[bytes, list[Launch]]]  # The module that has each, and its launches.


@dataclass
class Outcome:
    buffers: list[bytes]
    registers: int
    scratch_bytes: int
    milliseconds: float  # Of the fastest round.
    counts: dict[str, Any] = field(default_factory=dict)  # The emulator's, of the last round.


class Api:
    """The two APIs differ only in their names, for what is needed here."""

    def __init__(self, job: Job) -> None:
        self.is_native = job.is_native
        if job.is_native and job.emulated:
            rocr = ctypes.CDLL(str(job.libraries / "rocm/libhsa-runtime64.so.1"))
            install = ctypes.CDLL(str(job.libraries / "libtransom-emulator.so")).transom_emulator_install
            install.restype = ctypes.c_char_p
            if reason := install(ctypes.c_void_p(rocr._handle), job.emulated.encode()):
                sys.exit(reason.decode())
        self.library = ctypes.CDLL(
            str(job.libraries / ("rocm/libamdhip64.so.6" if job.is_native else "libcuda.so.1"))
        )
        self.call("Init", 0)
        self.emulator = ctypes.CDLL(str(job.libraries / "libtransom-emulator.so")) if job.emulated else None
        if not job.is_native:
            self.call("CtxSetCurrent", self.create("DevicePrimaryCtxRetain", 0))

    def call(self, name: str, *arguments: Any) -> None:
        name = "hip" + HIP_NAMES.get(name, name).removesuffix("_v2") if self.is_native else "cu" + name
        if status := getattr(self.library, name)(*arguments):
            sys.exit(f"{name} failed with error {status}")

    def create(self, name: str, *arguments: Any, kind: Any = ctypes.c_void_p) -> Any:
        """Calls a function whose first parameter takes its result."""
        result = kind()
        self.call(name, ctypes.byref(result), *arguments)
        return result


def size_of(buffer: "array[Any]") -> ctypes.c_size_t:
    return ctypes.c_size_t(len(buffer) * buffer.itemsize)


def argument_value(argument: Argument, addresses: dict[int, Any]) -> Any:
    if isinstance(argument, array):
        return addresses[id(argument)]
    if isinstance(argument, int):
        return ctypes.c_int(argument)
    return ctypes.c_float(argument) if isinstance(argument, float) else argument


def launch_kernel(
    api: Api, function: ctypes.c_void_p, launch: Launch, addresses: dict[int, Any], stream: Any = None
) -> None:
    values = [argument_value(argument, addresses) for argument in launch.arguments]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    shape = (*launch.grid, 1, 1)[:3] + (*launch.block, 1, 1)[:3]
    api.call("LaunchKernel", function, *shape, launch.shared_bytes, stream, pointers, None)


def run_kernel(api: Api, function: ctypes.c_void_p, launches: list[Launch], rounds: int) -> Outcome:
    buffers = buffers_of(launches)
    addresses = {id(buffer): api.create("MemAlloc_v2", size_of(buffer)) for buffer in buffers}
    start, end = (api.create("EventCreate", 0) for _ in range(2))
    times = []
    counts = {}
    for _ in range(rounds):
        for buffer in buffers:
            api.call("MemcpyHtoD_v2", addresses[id(buffer)], buffer.tobytes(), size_of(buffer))
        api.call("EventRecord", start, None)
        for launch in launches:
            launch_kernel(api, function, launch, addresses)
        api.call("EventRecord", end, None)
        api.call("EventSynchronize", end)
        times.append(api.create("EventElapsedTime", start, end, kind=ctypes.c_float).value)
        if api.emulator and os.environ.get("TRANSOM_STATS"):
            (counts,) = take_statistics(api.emulator)["kernels"]
    for buffer in buffers:
        api.call(
            "MemcpyDtoH_v2", ctypes.c_void_p(buffer.buffer_info()[0]), addresses[id(buffer)], size_of(buffer)
        )
        api.call("MemFree_v2", addresses[id(buffer)])
    registers, scratch = (
        api.create("FuncGetAttribute", which, function, kind=ctypes.c_int).value
        for which in (NUM_REGS, LOCAL_SIZE_BYTES)
    )
    return Outcome([buffer.tobytes() for buffer in buffers], registers, scratch, min(times), counts)


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    api = Api(job)
    modules = {image: api.create("ModuleLoadData", image) for image in {i for i, _ in job.kernels.values()}}
    outcomes = {
        name: run_kernel(
            api, api.create("ModuleGetFunction", modules[image], name.encode()), launches, job.rounds
        )
        for name, (image, launches) in job.kernels.items()
    }
    Path(sys.argv[2]).write_bytes(pickle.dumps(outcomes))

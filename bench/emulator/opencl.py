"""Runs the benchmark's launches on PoCL. `main` takes a job, in a process of its own."""

import ctypes
import pickle
import re
import sys
import time
from array import array
from pathlib import Path
from typing import Any

from gpu import Job, Outcome, argument_value, size_of
from problem import Launch, buffers_of

DEVICE_TYPE_CPU = ctypes.c_uint64(2)
READ_WRITE = ctypes.c_uint64(1)
BUILD_LOG = 0x1183


def from_cuda(source: str) -> str | None:
    """None for a kernel that needs warps, dynamic shared memory or AMD's builtins, which OpenCL C lacks."""
    if re.search(r"_sync\(|extern __shared__|wmma|asm\b", source):
        return None

    def kernel(head: re.Match[str]) -> str:
        return "__kernel void" + re.sub(r"([(,]\s*)(?=[\w ]+\*)", r"\1__global ", head[1])

    source = re.sub(r'extern "C" __global__ void([^{]*)', kernel, source)
    source = re.sub(r"^struct (\w+)", r"typedef struct \1 \1;\n\g<0>", source, flags=re.MULTILINE)
    source = re.sub(r"\b(half|local|global|kernel)\b", r"\1_", source)  # Reserved words.
    source = re.sub(r"unsigned long long|size_t", "ulong", source)
    source = re.sub(r"(\d|[a-f])ull\b", r"\1ul", source)
    return Path(__file__).with_name("prelude.cl").read_text() + source


class OpenCl:
    def __init__(self, libraries: Path) -> None:
        self.library = ctypes.CDLL(str(libraries / "libOpenCL.so.1"))
        platform, self.device = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("GetPlatformIDs", 1, ctypes.byref(platform), None)
        self.call("GetDeviceIDs", platform, DEVICE_TYPE_CPU, 1, ctypes.byref(self.device), None)
        self.context = self.create("Context", None, 1, ctypes.byref(self.device), None, None)
        self.queue = self.create("CommandQueueWithProperties", self.context, self.device, None)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.library, "cl" + name)(*arguments):
            sys.exit(f"cl{name} failed with error {status}")

    def create(self, what: str, *arguments: Any) -> ctypes.c_void_p:
        function, status = getattr(self.library, "clCreate" + what), ctypes.c_int()
        function.restype = ctypes.c_void_p
        result = function(*arguments, ctypes.byref(status))
        if status.value:
            sys.exit(f"clCreate{what} failed with error {status.value}")
        return ctypes.c_void_p(result)

    def build(self, name: str, source: bytes) -> ctypes.c_void_p:
        program = self.create("ProgramWithSource", self.context, 1, (ctypes.c_char_p * 1)(source), None)
        if self.library.clBuildProgram(program, 0, None, b"-w", None, None):
            log = ctypes.create_string_buffer(1 << 16)
            self.call("GetProgramBuildInfo", program, self.device, BUILD_LOG, sizeof(log), log, None)
            sys.exit(f"{name} does not build as OpenCL C:\n{log.value.decode()}")
        return self.create("Kernel", program, name.encode())

    def copy(self, direction: str, memory: ctypes.c_void_p, buffer: "array[Any]") -> None:
        place = ctypes.c_size_t(0), size_of(buffer), ctypes.c_void_p(buffer.buffer_info()[0])
        self.call(f"Enqueue{direction}Buffer", self.queue, memory, True, *place, 0, None, None)

    def launch(self, kernel: ctypes.c_void_p, launch: Launch, memories: dict[int, Any]) -> None:
        for index, argument in enumerate(launch.arguments):
            value = argument_value(argument, memories)
            self.call("SetKernelArg", kernel, index, sizeof(value), ctypes.byref(value))
        grid, block = (*launch.grid, 1, 1)[:3], (*launch.block, 1, 1)[:3]
        extent = ctypes.c_size_t * 3
        sizes = extent(*(g * b for g, b in zip(grid, block, strict=True))), extent(*block)
        self.call("EnqueueNDRangeKernel", self.queue, kernel, 3, None, *sizes, 0, None, None)

    def run(self, kernel: ctypes.c_void_p, launches: list[Launch], rounds: int) -> Outcome:
        buffers = buffers_of(launches)
        memories = {id(b): self.create("Buffer", self.context, READ_WRITE, size_of(b), None) for b in buffers}
        times = []
        for _ in range(rounds):
            for buffer in buffers:
                self.copy("Write", memories[id(buffer)], buffer)
            start = time.perf_counter()
            for launch in launches:
                self.launch(kernel, launch, memories)
            self.call("Finish", self.queue)
            times.append(1000 * (time.perf_counter() - start))
        for buffer in buffers:
            self.copy("Read", memories[id(buffer)], buffer)
            self.call("ReleaseMemObject", memories[id(buffer)])
        return Outcome([buffer.tobytes() for buffer in buffers], 0, 0, min(times))


def sizeof(value: Any) -> ctypes.c_size_t:
    return ctypes.c_size_t(ctypes.sizeof(value))


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    api = OpenCl(job.libraries)
    outcomes = {
        name: api.run(api.build(name, source), launches, job.rounds)
        for name, (source, launches) in job.kernels.items()
    }
    Path(sys.argv[2]).write_bytes(pickle.dumps(outcomes))

"""Builds the kernels with nvcc and with hiprtc, and keeps the results until a source changes."""

import ctypes
import hashlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from problem import BENCHMARKS

FOLDER = Path(__file__).resolve().parent
KERNELS = FOLDER / "kernels"


class Builds:
    def __init__(self, build: Path, nvcc: str) -> None:
        self.transom = build / "bin/transom"
        self.libraries = build / "lib/transom"
        self.folder = build / "bench"
        self.nvcc = nvcc
        (self.folder / "kernels").mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, inputs: list[str], make: Callable[[Path], object]) -> Path:
        digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:16]
        path = self.folder / "kernels" / f"{digest}-{name}"
        if not path.exists():
            make(path)
        return path

    def ptx(self) -> Path:
        """One module has all the kernels, because nvcc takes far longer to start than to compile one."""
        source = "".join((KERNELS / f"{name}.cu").read_text() for name in BENCHMARKS)
        command = [self.nvcc, "-O3", "-arch=sm_80", "-std=c++17", "-ptx", "-x", "cu", "-", "-o"]
        return self.kept(
            "all.ptx",
            [source, *command],
            lambda path: subprocess.run([*command, path], input=source, text=True, check=True),
        )

    def code_object(self, name: str, gpu: str) -> Path:
        source = native_source(name)
        return self.kept(f"{name}.{gpu}", [source], lambda path: path.write_bytes(self.hiprtc(source, gpu)))

    def hiprtc(self, source: str, gpu: str) -> bytes:
        library = ctypes.CDLL(str(self.libraries / "rocm/libhiprtc.so.6"))
        program, size = ctypes.c_void_p(), ctypes.c_size_t()

        def strings(*texts: str) -> "ctypes.Array[ctypes.c_char_p]":
            return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))

        def read(what: str) -> bytes:
            getattr(library, f"hiprtcGet{what}Size")(program, ctypes.byref(size))
            contents = ctypes.create_string_buffer(size.value)
            getattr(library, f"hiprtcGet{what}")(program, contents)
            return contents.raw

        # hiprtc has the half-precision types built in.
        headers = 1, strings("\n"), strings("cuda_fp16.h")
        library.hiprtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.hip", *headers)
        options = strings(f"--offload-arch={gpu}", "-O3", "-std=c++17")
        if library.hiprtcCompileProgram(program, len(options), options) != 0:
            sys.exit(read("ProgramLog").decode())
        code = read("Code")
        library.hiprtcDestroyProgram(ctypes.byref(program))
        return code

    def compile_seconds(self, name: str, gpu: str) -> dict[str, float]:
        """CPU time with an empty cache. Transom's includes starting its processes and reading the module."""
        ptx, start = self.ptx(), cpu_seconds()
        self.hiprtc(native_source(name), gpu)
        middle = cpu_seconds()
        with tempfile.TemporaryDirectory() as cache:
            options = ["--kernel", name, "--gpu", gpu, "-o", f"{cache}/out"]
            environment = os.environ | {"TRANSOM_CACHE_DIR": cache}
            subprocess.run([self.transom, "compile", ptx, *options], env=environment, check=True)
        return {"native": middle - start, "translated": cpu_seconds() - middle}


def native_source(name: str) -> str:
    """NAME.hip takes the place of NAME.cu for a kernel that needs AMD's own builtins."""
    own = KERNELS / f"{name}.hip"
    parts = [FOLDER / "hip_matrices.h", own] if own.exists() else [own.with_suffix(".cu")]
    return "".join(part.read_text() for part in (FOLDER / "hip_prelude.h", *parts))


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime

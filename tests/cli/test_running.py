"""What `transom run` adds to a program: libraries, PTX from compilers, native code, variants and records."""

import json
import shutil
import sys
import unittest
from pathlib import Path

from test_cli import BUILD, CUDA12, CUDA13, PROGRAMS, TRANSOM, VECTOR_ADD, WithFolder, run

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from builds import Builds

LIBRARIES = BUILD / "lib/transom"
DRIVER = """
import sys
from ctypes import *
cuda = CDLL("libcuda.so.1")
context, module, function, memory, size = (c_void_p() for _ in range(5))
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
def fill(image):
    status = cuda.cuModuleLoadData(byref(module), image)
    if status: sys.exit(f"error {status}")
    assert cuda.cuModuleGetFunction(byref(function), module, b"fill") == 0
    assert cuda.cuModuleGetGlobal_v2(byref(memory), byref(size), module, b"table") == 0
    parameters = (c_void_p * 1)(addressof(base := c_int(100)))
    assert cuda.cuLaunchKernel(function, 2, 1, 1, 1, 3, 1, 12, None, parameters, None) == 0
    assert cuda.cuMemcpyDtoH_v2(values := (c_int * (size.value // 4))(), memory, size) == 0
    print(*values)
"""
FILL = """
__device__ int table[7] = {0, 0, 0, 0, 0, 0, 42};
extern "C" __global__ void fill(int base) {
  extern __shared__ int staged[];
  staged[threadIdx.y] = base + 10 * gridDim.x + threadIdx.y;
  __syncthreads();
  table[blockIdx.x * blockDim.y + threadIdx.y] = staged[2 - threadIdx.y];
}
"""
FILLED = "122 121 120 122 121 120 42\n"


def emulated(*arguments, **variables):
    return run(TRANSOM, "run", "--emulate", "gfx1100", *arguments, **variables)


def python(script, *arguments):
    return emulated("--", sys.executable, "-c", script, *arguments)


def hiprtc(source, gpu="gfx1100"):
    return Builds(BUILD, "nvcc").hiprtc(source, gpu)


class Libraries(WithFolder):
    def test_ours_replace_a_copy_that_is_opened_by_its_path(self):
        in_wheel = shutil.copy(CUDA12 / "libcudart.so.12", self.folder / "libcudart-0a1b2c3d.so.12.4.127")
        script = (
            "import ctypes, sys; [*map(ctypes.CDLL, sys.argv[1:])]; print(open('/proc/self/maps').read())"
        )
        maps = python(script, in_wheel, CUDA13 / "libcudart.so").stdout
        folders = {Path(line.split()[-1]).parent for line in maps.splitlines() if "/libcu" in line}
        self.assertEqual(folders, {LIBRARIES})
        self.assertNotIn("libcublas", maps)

    def test_a_library_with_much_static_thread_storage_still_loads(self):
        (self.folder / "big.c").write_text("__thread char big[4000]; char* get(void) { return big; }")
        (self.folder / "main.c").write_text("char* get(void); int main(void) { return !get(); }")
        script = (
            'cd "$0"; gcc -shared -fPIC -ftls-model=initial-exec big.c -o big.so && gcc main.c "$0/big.so"'
        )
        self.assertEqual(run("sh", "-c", script, self.folder).returncode, 0)
        self.assertEqual(emulated("--", self.folder / "a.out").returncode, 0)

    def test_cubins_from_nvrtc_nvjitlink_nvcc_and_ptxas_run(self):
        script = """
def result(library, what, owner):
    assert getattr(library, what + "Size")(owner, byref(size)) == 0
    assert getattr(library, what)(owner, image := create_string_buffer(size.value)) == 0
    return image
def options(*words): return len(words), (c_char_p * len(words))(*words)
nvrtc, linker = CDLL(sys.argv[1] + "/libnvrtc.so"), CDLL(sys.argv[1] + "/libnvJitLink.so.13")
program, link = c_void_p(), c_void_p()
assert nvrtc.nvrtcCreateProgram(byref(program), open(sys.argv[2], "rb").read(), None, 0, None, None) == 0
assert nvrtc.nvrtcCompileProgram(program, *options(b"-arch=sm_89")) == 0
fill(code := result(nvrtc, "nvrtcGetCUBIN", program))
import subprocess
nvcc = ["nvcc", "-dc", "--cubin", "-arch=sm_89", sys.argv[2], "-o", "/dev/stdout"]
fill(real := subprocess.check_output(nvcc))
subprocess.check_call(["nvcc", "--ptx", sys.argv[2], "-o", text := sys.argv[2] + ".ptx"])
subprocess.check_call(["ptxas", "-arch=sm_89", text, "-o", text + ".cubin"])
fill(open(text + ".cubin", "rb").read())
with open(saved := sys.argv[2] + "bin", "wb") as file: file.write(code)
CUBIN, PTX = 1, 2
for add in (
    lambda: linker.nvJitLinkAddData(link, PTX, code, c_size_t(len(code)), None),
    lambda: linker.nvJitLinkAddData(link, CUBIN, code, c_size_t(len(code)), None),
    lambda: linker.nvJitLinkAddData(link, CUBIN, real, c_size_t(len(real)), None),
    lambda: linker.nvJitLinkAddFile(link, CUBIN, saved.encode()),
):
    assert linker.nvJitLinkCreate(byref(link), *options(b"-arch=sm_89")) == 0
    assert add() == linker.nvJitLinkComplete(link) == 0
    fill(result(linker, "nvJitLinkGetLinkedCubin", link))
"""
        (self.folder / "fill.cu").write_text(FILL)
        result = python(DRIVER + script, CUDA13, self.folder / "fill.cu")
        self.assertEqual(result.stdout, 7 * FILLED, result.stderr)

    def test_a_program_that_finds_the_driver_too_old_for_ptx_is_told_the_remedy(self):
        script = """
assert cuda.cuDriverGetVersion(byref(version := c_int())) == 0
fill(open(sys.argv[1] + (".ptx" if version.value == 13040 else ".cubin"), "rb").read())
"""
        stem = self.folder / "fill"
        stem.with_suffix(".cu").write_text(FILL)
        for kind in ("ptx", "cubin"):
            built = run("nvcc", f"--{kind}", stem.with_suffix(".cu"), "-o", stem.with_suffix(f".{kind}"))
            self.assertEqual(built.returncode, 0, built.stderr)
        command = ("--", sys.executable, "-c", DRIVER + script, stem)
        self.assertRegex(emulated(*command).stderr, "^error 209\n.*only SASS.*--driver-version.*\n$")
        self.assertEqual(emulated("--driver-version", "13.4", *command).stdout, FILLED)


class NativeCode(WithFolder):
    def write(self, code):
        (self.folder / "native.co").write_bytes(code)
        return self.folder / "native.co"

    def load(self, code):
        return python(DRIVER + "fill(open(sys.argv[1], 'rb').read())", self.write(code))

    def test_a_code_object_is_a_module(self):
        result = self.load(hiprtc(FILL))
        self.assertEqual((result.stdout, result.stderr), (FILLED, ""))
        errors = self.load(hiprtc(FILL, "gfx942")).stderr
        self.assertIn("is for gfx942, and the GPU is gfx1100", errors)
        self.assertIn("error 209", errors)

    def override(self, parameters, body):
        source = f"__global__ void gather({parameters}) {{ {body} }}"
        return emulated("--override", self.write(hiprtc(source)), "--", PROGRAMS / "hot_kernels-13-static")

    def test_an_override_takes_the_place_of_its_namesake(self):
        parameters = "int* out, const int* in, char stride, int count, int divisor"
        body = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < count) out[i] = in[i * stride % count]"
        result = self.override(parameters, body + " / divisor;")
        self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""))
        self.assertIn("FAIL", self.override(parameters, body + " * divisor;").stdout)

    def test_an_override_that_does_not_suit_is_named(self):
        self.assertIn("used no kernel of that name", self.override("int", "").stderr)
        code = hiprtc('extern "C" __global__ void _Z6gatherPiPKicii(int*, int*, long) {}')
        result = emulated("--override", self.write(code), "--", PROGRAMS / "hot_kernels-13-static")
        self.assertIn(
            "are (8@0, 8@8, 8@16), and the program's are (8@0, 8@8, 1@16, 4@20, 4@24)", result.stderr
        )
        self.assertEqual(result.returncode, 1)
        for damaged in (b"text", code[:900]):
            result = emulated("--override", self.write(damaged), "--", "true")
            self.assertEqual(result.returncode, 2)
            self.assertIn("cannot override with", result.stderr)


class Specialisation(WithFolder):
    def test_variants_are_bounded_cheaper_and_can_be_turned_off(self):
        executed, variants = {}, {}
        for mode in ("wait", "off"):
            stats = self.folder / "stats.json"
            options = "--specialise", mode, "--log", "info", "--stats", stats
            result = emulated(*options, "--", PROGRAMS / "hot_kernels-13-static")
            self.assertEqual(result.stdout, "PASS\n")
            variants[mode] = result.stderr.count("transom: specialised")
            executed[mode] = json.loads(stats.read_text())["kernels"][0]["wave_instructions"]
        self.assertEqual(variants, {"wait": 4, "off": 0})
        self.assertLess(executed["wait"], executed["off"])
        self.assertIn(
            "must be background, wait or off", emulated("--specialise", "often", "--", "true").stderr
        )

    def test_a_graph_fuses_kernels_but_not_while_they_are_timed(self):
        stats, report = self.folder / "stats.json", self.folder / "report.json"
        program = "--", PROGRAMS / "fused_kernels-13-static"
        result = emulated("--log", "info", "--stats", stats, "--report", report, *program)
        self.assertEqual(result.stdout, "PASS\n")
        self.assertIn("fused mix, strided, mirror_in_block, mix, strided, mirror_in_block\n", result.stderr)
        # With one block, any of them can follow any other.
        self.assertIn("mirror_in_block, mirror, neighbour, halved, broadcast, gather\n", result.stderr)
        self.assertIn("transom_fused", [row["name"] for row in json.loads(stats.read_text())["kernels"]])
        counted = json.loads(report.read_text())["kernels"]

        report.unlink()
        stats.unlink()
        emulated("--stats", stats, "--report", report, "--trace", self.folder / "trace.json", *program)
        self.assertNotIn("transom_fused", stats.read_text())
        self.assertEqual(json.loads(report.read_text())["kernels"], counted)


class Records(WithFolder):
    def test_processes_add_to_one_report_and_one_trace(self):
        report, trace = self.folder / "report.json", self.folder / "trace.json"
        options = "--report", report, "--trace", trace, "--cache-dir", self.folder / "cache"
        script = '"$0"; "$1"; "$2"'
        programs = VECTOR_ADD, PROGRAMS / "vector_add-12-shared", PROGRAMS / "only_sass-13-static"
        emulated(*options, "--", "sh", "-c", script, *programs)

        used = json.loads(report.read_text())
        calls = {row["name"]: row["count"] for row in used["calls"]}
        self.assertEqual(calls["cudaLaunchKernel"], 1)
        self.assertEqual([row["count"] for row in used["kernels"]], [2])
        self.assertTrue(any(row["code"] == 209 and "only SASS" in row["cause"] for row in used["failures"]))

        events = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
        self.assertEqual({event["cat"] for event in events}, {"calls", "compilations", "kernels"})
        for kernel in (event for event in events if event["cat"] == "kernels"):
            own = [event for event in events if event["pid"] == kernel["pid"]]
            (launch,) = (event for event in own if event["name"].startswith("cuLaunchKernel"))
            self.assertLess(launch["ts"], kernel["ts"])
            self.assertLess(kernel["ts"] + kernel["dur"], max(event["ts"] + event["dur"] for event in own))


if __name__ == "__main__":
    unittest.main()

"""What scripts and frameworks expect: nvidia-smi, and a first run that compiles no more than it must."""

import json
import re
import sys
import unittest

from test_cli import PROGRAMS, TRANSOM, WithFolder, run
from test_running import DRIVER, FILL, FILLED, emulated


def smi(*arguments):
    return run(TRANSOM, "run", "--emulate", "gfx1100,gfx942", "--", "nvidia-smi", *arguments)


class NvidiaSmi(unittest.TestCase):
    def test_the_table_the_list_and_the_queries_agree(self):
        listed = re.findall(r"^GPU (\d): (.*) \(UUID: (GPU-[-0-9a-f]{36})\)$", smi("-L").stdout, re.MULTILINE)
        self.assertEqual([index for index, _, _ in listed], ["0", "1"])
        rows = smi("--query-gpu=index,name,uuid", "--format=csv").stdout.splitlines()
        self.assertEqual(rows, ["index, name, uuid", *map(", ".join, listed)])
        query = "-i", listed[1][2], "--query-gpu=index,memory.total,power.draw"
        found = re.fullmatch(r"1, (\d+), \[N/A\]\n", smi(*query, "--format=csv,noheader,nounits").stdout)
        table = smi().stdout
        self.assertRegex(table, r"Driver Version: \d+\.\d+.* CUDA Version: 13\.0")
        self.assertRegex(table, rf"MiB / +{found[1]}MiB")

    def test_errors_have_the_statuses_of_its_manual(self):
        self.assertEqual(smi("--query-gpu=colour", "--format=csv").returncode, 2)
        self.assertEqual(smi("--power-limit", "1").returncode, 2)
        self.assertEqual(smi("-i", "7").returncode, 6)


class OnlySass(WithFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "fill.cu").write_text(FILL)

    def build(self, name, *options):
        built = run("nvcc", *options, self.folder / "fill.cu", "-o", self.folder / name)
        self.assertEqual(built.returncode, 0, built.stderr)
        return self.folder / name

    def test_a_program_that_has_another_way_hears_nothing(self):
        script = """
assert cuda.cuModuleLoadData(byref(module), open(sys.argv[1], "rb").read()) == 209
fill(open(sys.argv[2], "rb").read())
"""
        images = self.build("fill.cubin", "--cubin"), self.build("fill.ptx", "--ptx")
        result = emulated("--", sys.executable, "-c", DRIVER + script, *images)
        self.assertEqual((result.stdout, result.stderr), (FILLED, ""))

    def test_pytorch_is_told_once_which_build_works(self):
        launcher = 'extern "C" int start() { fill<<<1, 1>>>(0); return cudaGetLastError(); }'
        (self.folder / "fill.cu").write_text(FILL + launcher)
        library = self.build(
            "libtorch_cuda.so", "-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80"
        )
        script = "import ctypes, sys; torch = ctypes.CDLL(sys.argv[1]); print(torch.start(), torch.start())"
        result = emulated("--", sys.executable, "-c", script, library)
        self.assertEqual(result.stdout, "209 209\n")
        self.assertRegex(result.stderr, r"\A[^\n]*fill in libtorch_cuda.so[^\n]*conda-forge[^\n]*\n\Z")
        self.assertIn("conda-forge", run(TRANSOM, "check", library).stdout)


class FirstRuns(WithFolder):
    def compilations(self, *command):
        trace = self.folder / "trace.json"
        result = emulated("--cache-dir", self.folder / "cache", "--trace", trace, "--", *command)
        events = json.loads(trace.read_text())["traceEvents"]
        return result, [event["name"] for event in events if event.get("cat") == "compilations"]

    def test_attributes_compile_nothing_and_a_refusal_is_remembered(self):
        script = """
ptx = b".version 8.0 .target sm_90 .address_size 64 .entry k()"
ptx += b"{ .reg .pred p; mov.pred p, %is_explicit_cluster; }"
assert cuda.cuModuleLoadData(byref(module), ptx) == 0
assert cuda.cuModuleGetFunction(byref(function), module, b"k") == 0
for attribute in range(10):
    assert cuda.cuFuncGetAttribute(byref(c_int()), attribute, function) == 0
if sys.argv[1:]: print(cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, None, None))
"""
        command = sys.executable, "-c", DRIVER + script
        result, described = self.compilations(*command)
        self.assertEqual((result.returncode, result.stderr, len(described)), (0, "", 1))
        for count in (1, 0):
            result, compiled = self.compilations(*command, "launch")
            self.assertEqual((result.stdout, len(compiled)), ("801\n", count))
            self.assertIn("%is_explicit_cluster", result.stderr)

    def test_kernels_share_the_functions_of_a_large_table(self):
        result, compiled = self.compilations(PROGRAMS / "function_table-13-static")
        self.assertEqual(result.stdout, "PASS\n")
        self.assertEqual(sum(name.startswith("(function") for name in compiled), 2, compiled)


if __name__ == "__main__":
    unittest.main()

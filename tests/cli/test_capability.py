"""The compute capability that a process is told, and the code that it then runs."""

import json
import sys
import unittest

from test_cli import BUILD, TRANSOM, WithFolder, run

LIBRARIES = BUILD / "tests/cli"
PRELUDE = """
import os, sys
from ctypes import *
cuda = CDLL("libcuda.so.1")
def library(name): return CDLL(f"{sys.argv[1]}/lib{name}.so")
def attribute(number):
    assert cuda.cuInit(0) == cuda.cuDeviceGetAttribute(byref(value := c_int()), number, 0) == 0
    return value.value
def told(): return 10 * attribute(75) + attribute(76)
def told_by_nvml():
    nvml, device, major, minor = CDLL("libnvidia-ml.so.1"), c_void_p(), c_int(), c_int()
    assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(device)) == 0
    assert nvml.nvmlDeviceGetCudaComputeCapability(device, byref(major), byref(minor)) == 0
    return 10 * major.value + minor.value
def load(target):
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(byref(context := c_void_p()), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    ptx = f".version 8.8\\n.target sm_{target}\\n.address_size 64\\n.entry k() {{ ret; }}"
    return cuda.cuModuleLoadData(byref(c_void_p()), ptx.encode())
"""


def python(script, *options):
    command = ("--", sys.executable, "-c", PRELUDE + script, LIBRARIES)
    return run(TRANSOM, "run", "--emulate", "gfx1100", *options, *command)


class Capability(WithFolder):
    def expect(self, script, output, *options):
        result = python(script, *options)
        self.assertEqual(result.stdout.strip(), output, result.stderr)
        return result.stderr

    def test_it_is_the_least_that_admits_every_mapped_library(self):
        for names, expected in (
            (["80-120"], "[80] 89"),
            (["90"], "[90] 120"),
            (["90a"], "[90] 120"),
            (["80-120", "90"], "[120, 90] 120"),
            (["90", "121"], "[90, 121] 121"),
        ):
            self.expect(
                f"print([each.architecture() for each in [*map(library, {names})]], told())", expected
            )

    def test_nvml_agrees_whichever_is_asked_first(self):
        self.expect("library(90); print(told_by_nvml(), library(121) and told())", "120 120")
        self.expect("print(told(), library(90) and told_by_nvml())", "89 89")

    def test_it_rises_until_the_program_has_asked(self):
        self.expect("print(load(80), attribute(97), load(90), told())", "0 101376 0 120")
        self.expect("print(load(80), library(121).architecture(), told())", "0 121 121")

    def test_a_late_module_gets_cudas_error_and_the_flag_that_cures_it(self):
        for step, error, flag, cured in (
            ("library(90).architecture()", -209, "12.0", "120 90"),
            ("library(121).architecture()", -209, "12.1", "121 121"),
            ("load(90)", 218, "12.0", "120 0"),
        ):
            errors = self.expect(f"print(told(), {step})", f"89 {error}")
            self.assertIn(f"--compute-capability {flag}", errors)
            self.expect(f"print(told(), {step})", cured, "--compute-capability", flag)

    def test_ptx_among_a_programs_data_counts(self):
        source = r"""#include <stdio.h>
int cuInit(int), cuDeviceGetAttribute(int*, int, int);
const char* ptx = ".version 8.0\n.target sm_90\n";
int main() { int major = 0; cuInit(0); cuDeviceGetAttribute(&major, 75, 0); printf("%d", major); }"""
        (self.folder / "main.c").write_text(source)
        program = self.folder / "main"
        built = run("gcc", self.folder / "main.c", BUILD / "lib/transom/libcuda.so.1", "-o", program)
        self.assertEqual(built.returncode, 0, built.stderr)
        self.assertEqual(run(TRANSOM, "run", "--emulate", "gfx1100", "--", program).stdout, "12")

    def test_shared_memory_is_that_of_the_capability(self):
        for capability, block, multiprocessor in (("7.5", 64, 64), ("8.0", 163, 164), ("12.1", 99, 100)):
            script = "print(attribute(97) >> 10, attribute(81) >> 10)"
            self.expect(script, f"{block} {multiprocessor}", "--compute-capability", capability)

    def test_check_agrees_with_a_run(self):
        for name, expected in (("80-120", "8.9"), ("90", "12.0"), ("121", "12.1")):
            report = json.loads(run(TRANSOM, "check", "--json", LIBRARIES / f"lib{name}.so").stdout)
            self.assertEqual(
                (report["verdict"], report["inputs"][0]["compute_capability"]), ("will_run", expected)
            )
        # NVIDIA's device runtime, which it links, has PTX only for the latest GPU.
        report = run(TRANSOM, "check", "--json", BUILD / "tests/programs/device_launches-13-static").stdout
        self.assertEqual(json.loads(report)["inputs"][0]["compute_capability"], "8.9")
        result = run(TRANSOM, "check", "--compute-capability", "8.9", LIBRARIES / "lib90.so")
        self.assertEqual(result.returncode, 1)
        self.assertIn("--compute-capability 12.0", result.stdout)


if __name__ == "__main__":
    unittest.main()

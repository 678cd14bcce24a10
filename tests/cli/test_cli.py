"""The `transom` command and the libraries, as a user meets them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD, CUDA13, CUDA12 = (Path(sys.argv.pop(1)) for _ in range(3))
TRANSOM = BUILD / "bin/transom"
PROGRAMS = BUILD / "tests/programs"
VECTOR_ADD = PROGRAMS / "vector_add-13-static"


def run(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, timeout=200
    )


class WithFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Running(WithFolder):
    def test_default_says_once_that_it_emulates(self):
        if os.path.exists("/dev/kfd"):
            self.skipTest("this machine has an AMD GPU")
        result = run(TRANSOM, "run", "--", VECTOR_ADD)
        self.assertEqual(result.stdout, "PASS\n")
        self.assertEqual(result.stderr, "transom: no AMD GPU (there is no /dev/kfd); emulating gfx1100\n")
        result = run(TRANSOM, "run", "--emulate", "never", "--", VECTOR_ADD)
        self.assertIn("returned 100", result.stdout)
        self.assertIn("emulation is turned off", result.stderr)

    def test_environment_alone_is_enough(self):
        for program in ("vector_add-13-static", "vector_add-12-shared"):
            script = 'eval "$("$0" env --emulate gfx1100)"; unset LD_LIBRARY_PATH; "$1"'
            result = run("sh", "-c", script, TRANSOM, PROGRAMS / program)
            self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""))

    def test_environment_keeps_other_paths_and_can_be_applied_twice(self):
        script = 'eval "$("$0" env)"; echo "$LD_LIBRARY_PATH"; eval "$("$0" env)"; echo "$LD_LIBRARY_PATH"'
        once, twice = run("sh", "-c", script, TRANSOM, LD_LIBRARY_PATH="/opt/lib").stdout.splitlines()
        self.assertEqual(once, twice)
        self.assertTrue(once.endswith(":/opt/lib"))

    def test_a_moved_tree_works_from_a_path_with_spaces(self):
        moved = self.folder / "it's here"
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, moved / part, symlinks=True)
        program = PROGRAMS / "vector_add-13-shared"
        script = 'eval "$("$0" env --emulate gfx1100)"; "$1"'
        result = run("sh", "-c", script, moved / "bin/transom", program, XDG_RUNTIME_DIR=self.folder)
        self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""))

    def test_status_signals_and_arguments_pass_through(self):
        self.assertEqual(run(TRANSOM, "run", "--", "sh", "-c", "exit 42").returncode, 42)
        self.assertEqual(run(TRANSOM, "run", "--", "sh", "-c", "kill -TERM $$").returncode, -signal.SIGTERM)
        arguments = ["[a,b]", "", "--stats", "--", "x y"]
        self.assertEqual(
            run(TRANSOM, "run", "--", "printf", r"%s\n", *arguments).stdout.split("\n")[:-1], arguments
        )
        self.assertEqual(run(TRANSOM, "run", "echo", "--help-me").stdout, "--help-me\n")
        self.assertEqual(run(TRANSOM, "run", "--", "/no/such/program").returncode, 127)

    def test_bad_options_are_named(self):
        for options, words in (
            (["--emulate", "gfx9000"], "gfx9000"),
            (["--emulate", "gfx803"], "gfx803"),
            (["--compute-capability", "nine"], "such as 8.9"),
            (["--driver-version", "13"], "such as 13.0"),
            (["--stats", "/no/such/folder/stats.json"], "/no/such/folder"),
            (["--frobnicate"], "--frobnicate"),
        ):
            result = run(TRANSOM, "run", *options, "--", "true")
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)

    def test_a_misspelt_variable_gets_one_warning(self):
        warning = "transom: TRANSOM_EMULATOR is not one of Transom's settings, which `transom manual` lists\n"
        script = 'eval "$("$0" env --emulate gfx1100)"; TRANSOM_EMULATOR=gfx942 "$1"'
        for result in (
            run(TRANSOM, "run", "--emulate", "gfx1100", "--", VECTOR_ADD, TRANSOM_EMULATOR="gfx942"),
            run("sh", "-c", script, TRANSOM, VECTOR_ADD),
        ):
            self.assertEqual((result.stdout, result.stderr), ("PASS\n", warning))
        quiet = run(TRANSOM, "cache", TRANSOM_MINE=1, TRANSOM_IGNORED="TRANSOM_OTHER,TRANSOM_MINE")
        self.assertEqual(quiet.stderr, "")

    def test_a_harmless_setting_falls_back_on_its_default(self):
        result = run(TRANSOM, "run", "--emulate", "gfx1100", "--", VECTOR_ADD, TRANSOM_CACHE_MAX_MB="4G")
        warning = "transom: TRANSOM_CACHE_MAX_MB is '4G', and must be a whole number; using 4096\n"
        self.assertEqual((result.stdout, result.stderr), ("PASS\n", warning))

    def test_the_manual_has_every_setting(self):
        listed = re.findall(r"^.fB(TRANSOM_\w+).fR=", run(TRANSOM, "manual").stdout, re.MULTILINE)
        page = (Path(__file__).parents[2] / "docs/usage.md").read_text()
        documented = re.findall(r"^\| [^|]*\| `(TRANSOM_\w+)", page, re.MULTILINE)
        self.assertIn("TRANSOM_EMULATE", listed)
        self.assertCountEqual(listed, documented)

    def test_second_run_compiles_nothing(self):
        command = (
            TRANSOM,
            "run",
            "--emulate",
            "gfx1100",
            "--log",
            "info",
            "--cache-dir",
            self.folder,
            "--",
            VECTOR_ADD,
        )
        self.assertIn("compiling _Z3add", run(*command).stderr)
        second = run(*command)
        self.assertEqual((second.stdout, second.stderr), ("PASS\n", ""))

    def test_statistics_count_launches_and_instructions(self):
        file = self.folder / "stats.json"
        for _ in range(2):
            run(TRANSOM, "run", "--emulate", "gfx1100", "--stats", file, "--", VECTOR_ADD)
        (kernel,) = json.loads(file.read_text())["kernels"]
        self.assertEqual((kernel["name"], kernel["launches"]), ("_Z3addPKfS0_Pfi", 1))
        waves = 391 * 8
        self.assertTrue(5 * waves < kernel["wave_instructions"] < 60 * waves)

    def test_a_program_without_cuda_is_left_alone(self):
        result = run(TRANSOM, "run", "--", "cat", "/proc/self/status", "/proc/self/maps")
        self.assertEqual(result.stderr, "")
        self.assertIn("Threads:\t1\n", result.stdout)
        self.assertNotRegex(result.stdout, "libcuda|libhsa|LLVM|comgr|emulator")

    def test_visible_devices_are_chosen_and_ordered(self):
        script = (
            "import ctypes as c; cuda = c.CDLL('libcuda.so.1'); name = c.create_string_buffer(99)\n"
            "print(cuda.cuInit(0))\n"
            "for i in range(3): cuda.cuDeviceGetName(name, 99, i) or print(name.value.decode().split()[1])"
        )
        for visible, expected in (
            ("1,0", "0 gfx942 gfx1100"),
            ("1,7,0", "0 gfx942"),
            ("", "100"),
            ("-1", "100"),
        ):
            command = (TRANSOM, "run", "--emulate", "gfx1100,gfx942", "--", sys.executable, "-c", script)
            self.assertEqual(run(*command, CUDA_VISIBLE_DEVICES=visible).stdout.split(), expected.split())


class Failing(unittest.TestCase):
    def expect(self, program, argument, errors, words, **variables):
        for runtime in ("static", "shared"):
            with self.subTest(argument=argument, runtime=runtime):
                command = (
                    TRANSOM,
                    "run",
                    "--emulate",
                    "gfx1100",
                    "--",
                    PROGRAMS / f"{program}-13-{runtime}",
                    argument,
                )
                result = run(*command, **variables)
                self.assertEqual((result.returncode, result.stdout), (0, errors + "\n"))
                self.assertEqual(len(result.stderr.splitlines()), int(errors != "cudaSuccess"), result.stderr)
                self.assertRegex(result.stderr, words)

    def test_each_failure_has_its_code_and_one_line(self):
        self.expect(
            "only_sass",
            "",
            "cudaErrorNoKernelImageForDevice",
            r"store\(int\*\) in only_sass.*only SASS for sm_80.*code=compute_80",
        )
        self.expect("misuse", "ptx", "cudaErrorInvalidPtx", r"4\D+\d+")
        self.expect("misuse", "instruction", "cudaErrorNotSupported", "%is_explicit_cluster")
        self.expect("misuse", "multicast", "cudaErrorIllegalInstruction", "multimem")
        self.expect("misuse", "no-multicast", "cudaSuccess", "^$")
        self.expect("misuse", "launch-size", "cudaErrorInvalidValue", "2048x1x1")
        self.expect("misuse", "handle", "cudaErrorInvalidResourceHandle", "not a valid stream")
        self.expect("misuse", "allocation", "cudaErrorMemoryAllocation", "70368744177664 bytes")
        self.expect("misuse", "wild-pointer", "cudaErrorIllegalAddress", "0x1234")
        self.expect("misuse", "host-pointer", "cudaErrorIllegalAddress", "0x")
        self.expect("misuse", "assertion", "cudaErrorAssert", "Assertion `value == 1` failed")

    def test_an_unsupported_kernel_spares_the_rest_of_its_module(self):
        self.expect("misuse", "nothing", "cudaSuccess", "^$")


class Compiling(WithFolder):
    def test_a_binary_becomes_a_code_object_or_text(self):
        output = self.folder / "add.co"
        self.assertEqual(run(TRANSOM, "compile", VECTOR_ADD, "--gpu", "gfx942", "-o", output).returncode, 0)
        self.assertEqual((output.read_bytes()[:4], output.read_bytes()[18]), (b"\x7fELF", 224))
        fatbin = BUILD / "tests/image/lz4.fatbin"
        self.assertIn("s_endpgm", run(TRANSOM, "compile", fatbin, "--gpu", "gfx1100", "--emit", "asm").stdout)
        self.assertIn(
            "@store_one", run(TRANSOM, "compile", fatbin, "--gpu", "gfx1100", "--emit", "llvm").stdout
        )

    def test_failures_are_named_and_write_nothing(self):
        broken = self.folder / "broken.ptx"
        broken.write_text(".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret }\n")
        for source, gpu, status, words in (
            (broken, "gfx1100", 1, r"broken.ptx\D+4\D+\d+"),
            (PROGRAMS / "only_sass-13-static", "gfx1100", 1, "only SASS"),
            (shutil.which("sh"), "gfx1100", 1, "no CUDA code"),
            (self.folder / "missing", "gfx1100", 2, "missing"),
            (VECTOR_ADD, "sm_80", 2, "gfx1100"),
        ):
            result = run(TRANSOM, "compile", source, "--gpu", gpu, "-o", self.folder / "out")
            self.assertEqual(result.returncode, status)
            self.assertRegex(result.stderr, words)
            self.assertFalse((self.folder / "out").exists())


class Libraries(unittest.TestCase):
    def test_info_lists_the_gpus(self):
        result = run(TRANSOM, "info", "--emulate", "gfx1100,gfx90a")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"(?s)ROCr.*GPU 0 .*gfx1100.*GPU 1 .*gfx90a")

    def test_exports_are_nvidias_and_no_others(self):
        def exports(library):
            rows = [line.split() for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()]
            return {name for _, kind, name in rows if kind != "A"}

        for ours, theirs in (
            ("libcuda.so.1", CUDA13 / "stubs/libcuda.so"),
            ("libcudart.so.13", CUDA13 / "libcudart.so.13"),
            ("libcudart.so.12", CUDA12 / "libcudart.so.12"),
        ):
            exported = exports(BUILD / "lib/transom" / ours)
            functions = {name for name in exports(theirs) if name.lstrip("_").startswith("cu")}
            self.assertGreater(len(functions), 400)
            self.assertEqual({name for name in functions - exported if not name.startswith("cudbg")}, set())
            self.assertEqual({name for name in exported if not name.lstrip("_").startswith("cu")}, set())


if __name__ == "__main__":
    unittest.main()

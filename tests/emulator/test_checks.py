"""--memcheck and --timeout, on a program that makes one mistake at a time."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
SOURCE = Path(__file__).parents[1] / "programs/failing/bad_accesses.cu"
PROGRAM = BUILD / "tests/programs/bad_accesses-13-static"


def run(mistake, *options):
    command = [BUILD / "bin/transom", "run", *options, "--", PROGRAM, mistake]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


def line(label):
    lines = SOURCE.read_text().splitlines()
    return f"bad_accesses.cu:{1 + [text.endswith('// ' + label) for text in lines].index(True)}"


class Checks(unittest.TestCase):
    def test_each_bad_access_is_explained(self):
        writer = "kernel write_at(int*, int), by thread (5, 9, 0) of block (2, 0, 0)"
        write = f"write of 4 bytes in {writer}…{line('write')}: "
        read = f"read of 4 bytes in kernel read_at(…{line('read')} (called from …{line('caller')}): "
        data = "allocation 2 (400 bytes at 0x…)"
        expected = {
            "past-end": f"out-of-bounds {write}… is 0 bytes after {data}",
            "managed": f"out-of-bounds {write}… is 0 bytes after {data}",
            "null": f"invalid {write}0x0 is not near any allocation",
            "before-start": f"out-of-bounds {read}… is 12 bytes before {data}",
            "after-free": f"use-after-free {read}… is 28 bytes inside {data}, which was freed",
            "after-async-free": f"use-after-free {read}… is 28 bytes inside {data}, which was freed",
            "atomic": f"out-of-bounds atomic update …thread (100, 0, 0)…{line('atomic')})… after {data}",
            "shared": f"out-of-bounds read …thread (0, 0, 0)…{line('shared')}: …200 of the block's 200 bytes",
        }
        for gpu in ("gfx1100", "gfx942"):
            for mistake, report in expected.items():
                with self.subTest(gpu=gpu, mistake=mistake):
                    result = run(mistake, "--memcheck", "--emulate", gpu)
                    self.assertRegex(result.stderr, "memcheck: " + re.escape(report).replace("…", ".*"))
                    self.assertEqual(result.stdout, "cudaErrorIllegalAddress\n")

    def test_accesses_up_to_the_last_byte_pass(self):
        result = run("none", "--memcheck", "--timeout", "100", "--emulate", "gfx1100")
        self.assertEqual((result.stdout, result.stderr), ("cudaSuccess\n", ""))

    def test_a_small_overrun_goes_unnoticed_as_on_hardware_unless_asked(self):
        result = run("past-end", "--emulate", "gfx1100")
        self.assertEqual((result.stdout, result.stderr), ("cudaSuccess\n", ""))

    def test_an_endless_kernel_is_named(self):
        result = run("endless", "--timeout", "0.2", "--emulate", "gfx942")
        self.assertIn(
            "kernel spin(int volatile*) has not ended after 0.2 s; thread (37, 0, 0)", result.stderr
        )
        self.assertEqual(result.stdout, "cudaErrorLaunchTimeout\n")

    def test_a_bad_time_limit_is_refused(self):
        for limit in ("soon", "-1", "0"):
            result = run("none", f"--timeout={limit}")
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn("--timeout", result.stderr)


unittest.main()

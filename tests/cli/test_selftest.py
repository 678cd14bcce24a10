"""`transom selftest` reports wrong results, traps, hangs and crashes, and goes on after each."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILD = Path(sys.argv.pop(1))
CLANG = sys.argv.pop(1)
TRANSOM = BUILD / "bin/transom"
# The kernel of the coherence checks, with another body.
MIX = """kernel void mix(global uint* from, volatile global uint* to, uint count, uint round) {{ {} }}"""


class Selftest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="private name ")))
        self.report = self.folder / "report.json"

    def selftest(self, *options: str, transom: Path = TRANSOM, **variables: str) -> tuple[int, str]:
        command = [transom, "selftest", "--quick", "--emulate", "gfx1100", "-o", self.report, *options]
        result = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=300
        )
        return result.returncode, result.stdout + result.stderr

    def checks(self) -> list[dict[str, Any]]:
        text = self.report.read_text()
        self.assertNotIn("private name", text)
        self.assertNotIn(str(BUILD), text)
        report = json.loads(text)
        results = {check["result"] for check in report["checks"]}
        self.assertEqual(report["passed"], results <= {"passed", "skipped"})
        return report["checks"]

    def with_kernel(self, body: str, *options: str) -> list[dict[str, Any]]:
        source, code = self.folder / "mix.cl", self.folder / "mix.co"
        source.write_text(MIX.format(body))
        target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-mcode-object-version=5", "-nogpulib")
        subprocess.run([CLANG, "--no-default-config", *target, "-O1", source, "-o", code], check=True)
        only = ("--only", "coherence/device", "--only", "coherence/running")
        status, output = self.selftest(*only, *options, TRANSOM_OVERRIDE=str(code))
        self.assertEqual(status, 1, output)
        self.assertIn("1 of 2 checks did not pass", output)
        return self.checks()

    def test_the_report_describes_the_machine(self) -> None:
        status, output = self.selftest("--only", "coherence/device", HSA_ENABLE_SDMA="0")
        self.assertEqual(status, 0, output)
        self.assertIn("on an emulated GPU", output)
        self.assertEqual([check["result"] for check in self.checks()], ["passed"])
        report = json.loads(self.report.read_text())
        machine = report["machine"]
        self.assertEqual((report["version"], machine["emulated"]), (1, True))
        self.assertEqual([gpu["isa"] for gpu in machine["gpus"]], ["gfx1100"])
        self.assertEqual(machine["kernel"], os.uname().release)
        self.assertRegex(machine["rocr"], r"^libhsa-runtime64\.so\.1\.\d+")
        self.assertIn(machine["transom"], machine["compiler"])
        self.assertEqual(machine["settings"]["HSA_ENABLE_SDMA"], "0")

    def test_a_wrong_result(self) -> None:
        wrong, following = self.with_kernel("")
        self.assertEqual((wrong["result"], following["result"]), ("failed", "passed"))
        self.assertRegex(wrong["details"][0], r"across streams: \d+ of \d+ wrong; element 0 is 1, not")

    def test_a_trap(self) -> None:
        trapped, following = self.with_kernel("__builtin_trap();")
        self.assertEqual((trapped["result"], following["result"]), ("failed", "passed"))
        self.assertIn("trap", " ".join(trapped["messages"]))

    def test_a_hang(self) -> None:
        # A first run compiles the kernels, so that the check which follows needs little time.
        self.selftest("--only", "coherence/running")
        hung, following = self.with_kernel("while (*to != 0) {}", "--time-limit", "6")
        self.assertEqual((hung["result"], following["result"]), ("timed out", "passed"))

    def test_a_crash_and_the_limit_on_the_whole(self) -> None:
        tree = self.folder / "tree"
        shutil.copytree(BUILD / "lib", tree / "lib", symlinks=True, copy_function=os.symlink)
        shutil.copytree(BUILD / "bin", tree / "bin")
        checker = tree / "lib/transom/transom-selftest"
        checker.unlink()
        checker.write_text(
            '#!/bin/sh\ncase $1 in "") echo crash; seq 8;; crash) echo "$0 at /home/someone/x.so" >&2; '
            "kill -SEGV $$;; *) exec sleep 60;; esac\n"
        )
        checker.chmod(0o755)
        status, output = self.selftest(
            "--time-limit", "1", transom=tree / "bin/transom", XDG_RUNTIME_DIR=str(self.folder)
        )
        checks = self.checks()
        self.assertEqual(
            (status, checks[0]["result"], checks[-1]["result"]), (1, "crashed", "not run"), output
        )
        self.assertEqual(checks[0]["messages"], [".../transom-selftest at .../x.so"])

    def test_bad_options(self) -> None:
        self.assertEqual(
            self.selftest("--only", "nothing"), (2, "transom: no check has 'nothing' in its name\n")
        )
        self.report.mkdir()
        status, output = self.selftest()
        self.assertEqual(status, 2)
        self.assertIn("report.json", output)


if __name__ == "__main__":
    unittest.main()

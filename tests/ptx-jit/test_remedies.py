"""Each remedy for a fault in LLVM has a test that fails without it. One that stops failing can be deleted."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
TESTS = BUILD / "tests"
RANDOM = Path(__file__).resolve().parents[1] / "random"


def conformance(forms, family):
    filters = ("TRANSOM_EMULATE=gfx1100", f"CONFORMANCE_FORMS={forms}")
    return ("env", *filters, TESTS / "conformance-tests", "[varying]", "-c", family, "--rng-seed", "1")


def kept(name, seed, gpu):
    source = ("--source", RANDOM / f"kept/{name}.cu", "--first", str(seed))
    return (sys.executable, "-B", RANDOM / "run.py", *source, "--gpus", gpu, *sys.argv[1:])


# A command, and what it prints when the fault shows.
WITNESSES = {
    "serial-borrowing": (
        (
            BUILD / "bin/transom",
            "run",
            "--emulate",
            "gfx942",
            "--",
            TESTS / "programs/matrix_loops-13-static",
        ),
        "with_many_sums.*transom-jit crashed",
    ),
    "single-latches": (conformance("bra back", "control"), r"bra back: \d+ wrong"),
    "positive-zeros": (conformance("mul.rn.f32 d, t", "float"), r"\d+ wrong"),
    "wide-divisions": (conformance("div.u32 d, t", "integer"), r"\d+ wrong"),
    "loads-before-fences": ((TESTS / "ptx-jit-tests", "a load stays before*"), "missing :="),
    "write-back-waits": ((TESTS / "ptx-jit-tests", "a release waits for*"), "missing :="),
    "unhoisted-values": (kept("hoisted_value", 388, "gfx1100"), "on the GPU and"),
    "temporal-divergence": (kept("scalar_after_loop", 8107, "gfx942"), "on the GPU and"),
    "undefined-lanes": ((TESTS / "ptx-jit-tests", "an array may have*"), "transom-jit crashed"),
    "vcc-waits": (kept("vcc_at_join", 28, "gfx1201"), "scalar-waits: vcc"),
}


class Remedies(unittest.TestCase):
    def test_every_remedy_has_a_witness(self):
        table = subprocess.check_output([BUILD / "lib/transom/transom-jit", "--passes"], text=True)
        self.assertEqual(re.findall(r"`(\S+)` \| remedy", table), list(WITNESSES))

    def test_each_witness_fails_without_its_remedy(self):
        for remedy, (command, symptom) in WITNESSES.items():
            with self.subTest(remedy):
                # These happen to spare that witness, but not every kernel like it.
                others = ",skip=hide-latencies,skip=mirror-warps" if remedy == "serial-borrowing" else ""
                environment = os.environ | {"TRANSOM_PASSES": f"skip={remedy}{others}"}
                result = subprocess.run(command, env=environment, capture_output=True, text=True)
                self.assertRegex(result.stdout + result.stderr, symptom)


if __name__ == "__main__":
    # The other arguments are for the random programs' runner.
    unittest.main(argv=sys.argv[:1])

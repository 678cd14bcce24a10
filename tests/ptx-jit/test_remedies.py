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


def program(name, gpu):
    return (BUILD / "bin/transom", "run", "--emulate", gpu, "--", TESTS / f"programs/{name}-13-static")


def chains(kind, gpu, *names):
    return program(f"{kind}_chains", gpu), "(?s)" + "".join(rf"(?=.*\b{name} is wrong)" for name in names)


# It takes gfx950, for which this ROCr is too old. So its test in passes/ looks at the assembly.
SEEN_IN_ASSEMBLY = {"mixed-products"}
# A command, and what it prints when the fault shows.
WITNESSES = {
    "serial-borrowing": (program("matrix_loops", "gfx942"), "with_many_sums.*transom-jit crashed"),
    "unpack-vectors": chains("integer", "gfx942", "paired_signs"),
    "masked-indices": chains("integer", "gfx1100", "masked_index"),
    "single-latches": (conformance("bra back", "control"), r"bra back: \d+ wrong"),
    "positive-zeros": (conformance("mul.rn.f32 d, t", "float"), r"\d+ wrong"),
    "wide-divisions": (conformance("div.u32 d, t", "integer"), r"\d+ wrong"),
    "float-folds": chains(
        "float",
        "gfx1100",
        "constant_for_equal",
        "choice_between_zeros",
        "nan_beside_root",
        "extreme_of_one_number",
        "median_of_zeros",
        "fraction",
        "result_of_other_type",
        "negated_upper_zero",
        "three_extremes",
    ),
    "integer-folds": chains("integer", "gfx942", "carry_of_sum", "masked_factor", "sign_bytes"),
    "loads-before-fences": ((TESTS / "ptx-jit-tests", "a load stays before*"), "missing :="),
    "write-back-waits": ((TESTS / "ptx-jit-tests", "a release waits for*"), "missing :="),
    "withheld-features": chains("integer", "gfx1100", "shifted_byte_product"),
    "narrowed-products": chains("float", "gfx1100", "narrowed_product"),
    "uniform-carries": chains("integer", "gfx942", "added_predicate"),
    "long-literals": chains("float", "gfx942", "inverse_of_nan"),
    "reversed-dpp": chains("integer", "gfx1100", "less_neighbour"),
    "late-ones": chains("integer", "gfx942", "late_ones", "half_of_ones"),
    "short-shifts": chains("integer", "gfx942", "short_shift"),
    "extended-floats": chains("float", "gfx942", "extended_half", "extended_single"),
    "branch-flags": chains("integer", "gfx942", "choice_and_branch"),
    "unhoisted-values": (kept("hoisted_value", 388, "gfx1100"), "on the GPU and"),
    "temporal-divergence": (kept("scalar_after_loop", 8107, "gfx942"), "on the GPU and"),
    "early-spills": (program("crowded_joins", "gfx942"), r"FAIL.*agrees"),
    "dual-issue": (program("float_chains", "gfx1100"), "precautions: .* dual-issue pair"),
    "loop-waits": (program("hazards", "gfx1100"), "precautions: a barrier"),
    "last-registers": (program("hazards", "gfx942"), "precautions: .* last register"),
    "wide-stores": (program("hazards", "gfx942"), "precautions: .* wide store"),
    "short-ways": (program("hazards", "gfx90a"), "wait-states: .* after a branch"),
    "undefined-lanes": ((TESTS / "ptx-jit-tests", "an array may have*"), "transom-jit crashed"),
    "vcc-waits": (kept("vcc_at_join", 28, "gfx1201"), "scalar-waits: vcc"),
}

# These happen to spare that witness, but not every kernel like it.
SPARING = {"serial-borrowing": ("hide-latencies", "mirror-warps"), "vcc-waits": ("shorten-divisions",)}


class Remedies(unittest.TestCase):
    def test_every_remedy_has_a_witness(self):
        table = subprocess.check_output([BUILD / "lib/transom/transom-jit", "--passes"], text=True)
        self.assertEqual(set(re.findall(r"`(\S+)` \| remedy", table)), {*WITNESSES, *SEEN_IN_ASSEMBLY})

    def test_each_witness_fails_without_its_remedy(self):
        for remedy, (command, symptom) in WITNESSES.items():
            with self.subTest(remedy):
                environment = os.environ | {
                    "TRANSOM_PASSES": ",".join(f"skip={name}" for name in (remedy, *SPARING.get(remedy, ())))
                }
                result = subprocess.run(command, env=environment, capture_output=True, text=True)
                self.assertRegex(result.stdout + result.stderr, symptom)


if __name__ == "__main__":
    # The other arguments are for the random programs' runner.
    unittest.main(argv=sys.argv[:1])

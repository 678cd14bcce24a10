"""The limits of real cards, which the emulator shares."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
TRANSOM = BUILD / "bin/transom"
OWN_ROCR = BUILD / "lib/transom/rocr/libhsa-runtime64.so.1"
FAULT = "cudaErrorIllegalAddress"

# Prints cuInit's status, then the GPUs as CUDA numbers them.
LIST_GPUS = """
import ctypes
cuda, name, count = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(99), ctypes.c_int()
print(cuda.cuInit(0))
cuda.cuDeviceGetCount(ctypes.byref(count))
for index in range(count.value):
    cuda.cuDeviceGetName(name, 99, index)
    print(name.value.decode().split()[1])
"""
LIST_WITH_NVML = """
import ctypes
nvml, name, gpu = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.create_string_buffer(99), ctypes.c_void_p()
print(nvml.nvmlInit_v2())
for index in range(8):
    if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(gpu)) == 0:
        nvml.nvmlDeviceGetName(gpu, name, 99)
        print(name.value.decode().split()[1])
"""


def run(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, timeout=120
    )


def list_gpus(gpus, script=LIST_GPUS, **variables):
    return run(TRANSOM, "run", "--emulate", gpus, "--", sys.executable, "-c", script, **variables)


class Limits(unittest.TestCase):
    def expect(self, case, gpus, printed, **variables):
        program = BUILD / "tests/programs/hardware_limits-13-static"
        result = run(TRANSOM, "run", "--emulate", gpus, "--", program, case, **variables)
        self.assertEqual((result.returncode, result.stdout.split()), (0, printed.split()), result.stderr)
        return result.stderr

    def test_a_fault_that_rocr_does_not_report_is_found(self):
        log = self.expect("fault_after_reset", "gfx1100", f"{FAULT} {FAULT}")
        self.assertRegex(log, r"accessed 0x1234000.*\n.*the GPU has stopped")
        self.expect("fault_on_each_gpu", "gfx1100,gfx1100", f"{FAULT} cudaSuccess {FAULT}")

    def test_loading_code_on_a_halted_gpu_does_not_hang(self):
        self.expect("load_after_fault", "gfx1100,gfx1100", f"{FAULT} {FAULT}")

    def test_a_full_cooperative_grid_fits_its_scalar_registers(self):
        self.expect("scalar_registers", "gfx942", "cudaSuccess")

    def test_a_cooperative_grid_is_not_thinned_to_fit_its_scratch(self):
        self.expect("cooperative_scratch", "gfx942", "cudaErrorLaunchOutOfResources")

    def test_an_assertion_in_a_cooperative_grid_spares_the_process(self):
        self.expect("cooperative_assertion", "gfx1100", "cudaErrorAssert")

    def test_cooperative_grids_keep_their_place_in_the_stream(self):
        self.expect("cooperative_order", "gfx1100", "12345678")

    def test_busy_streams_keep_within_the_queue_slots(self):
        arguments = ("many_streams", "gfx1030", "cudaSuccess 1017")
        self.assertNotIn("oversubscribed", self.expect(*arguments, TRANSOM_LOG="info"))
        self.assertIn(
            "oversubscribed", self.expect(*arguments, TRANSOM_LOG="info", CUDA_DEVICE_MAX_CONNECTIONS=8)
        )

    def test_eight_streams_can_still_wait_for_each_other(self):
        self.expect("streams_that_wait_for_each_other", "gfx1030", "cudaSuccess")

    def test_a_race_between_barriers_shows_unless_the_waves_keep_pace(self):
        self.expect("race_between_barriers", "gfx90a", "shown")
        self.expect("race_between_barriers", "gfx90a", "hidden", TRANSOM_EMULATOR_KEEP_PACE=1)


class Choosing(unittest.TestCase):
    def test_the_fastest_gpu_is_first_unless_the_order_is_by_bus(self):
        for script in (LIST_GPUS, LIST_WITH_NVML):
            for order, expected in (
                ("FASTEST_FIRST", "0 gfx1100 gfx1151"),
                ("PCI_BUS_ID", "0 gfx1151 gfx1100"),
            ):
                result = list_gpus("gfx1151,gfx1100", script, CUDA_DEVICE_ORDER=order)
                self.assertEqual(result.stdout.split(), expected.split())
        self.assertEqual(
            list_gpus("gfx1151,gfx1100", CUDA_VISIBLE_DEVICES=0).stdout.split(), ["0", "gfx1100"]
        )
        result = list_gpus("gfx1100", CUDA_DEVICE_ORDER="fastest")
        self.assertEqual(result.stdout, "101\n")
        self.assertIn("CUDA_DEVICE_ORDER is 'fastest'", result.stderr)

    def test_a_card_without_pcie_atomics_is_used_only_on_request(self):
        result = list_gpus("gfx1100,gfx1151", TRANSOM_EMULATOR_PCIE_ATOMICS=0)
        self.assertEqual(result.stdout.split(), ["0", "gfx1151"])
        self.assertRegex(result.stderr, "gfx1100.*no PCIe atomics.*TRANSOM_WITHOUT_PCIE_ATOMICS=1")
        result = list_gpus("gfx1100", TRANSOM_EMULATOR_PCIE_ATOMICS=0, TRANSOM_WITHOUT_PCIE_ATOMICS=1)
        self.assertEqual((result.stdout.split(), result.stderr), (["0", "gfx1100"], ""))

    def test_the_override_for_a_real_card_leaves_an_emulated_one_alone(self):
        result = run(TRANSOM, "info", "--emulate", "gfx1100", HSA_OVERRIDE_GFX_VERSION="10.3.0")
        self.assertIn(": gfx1100,", result.stdout)


class OldRocr(unittest.TestCase):
    def on_mock_card(self, gpu, version, devices=("kfd", "dri/renderD128"), options=("--emulate", "never")):
        """Transom finds the kernel driver's files, and does not know that the GPU behind ROCr is emulated."""
        if run("unshare", "--map-root-user", "--mount", "true").returncode != 0:
            self.skipTest("this needs a mount namespace")
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        node = folder / "class/kfd/kfd/topology/nodes/1"
        node.mkdir(parents=True)
        (node / "properties").write_text(
            f"simd_count 16\ngfx_target_version {version}\ndrm_render_minor 128\n"
        )
        (folder / "dev/dri").mkdir(parents=True)
        for device in devices:
            (folder / "dev" / device).touch()
        mocked = 'mount --bind "$0/class" /sys/class && mount --bind "$0/dev" /dev && exec "$@"'
        install = (
            "import ctypes\n"
            f"emulator = ctypes.CDLL('{BUILD}/lib/transom/libtransom-emulator.so')\n"
            f"rocr = ctypes.c_void_p(ctypes.CDLL('{OWN_ROCR}')._handle)\n"
            f"emulator.transom_emulator_install(rocr, b'{gpu}')\n"
        )
        namespace = ("unshare", "--map-root-user", "--mount", "sh", "-c", mocked, folder)
        python = (sys.executable, "-c", install + LIST_GPUS)
        return run(*namespace, TRANSOM, "run", *options, "--", *python, ROCM_PATH=folder)

    def test_a_card_that_rocr_handles_is_used(self):
        self.assertEqual(self.on_mock_card("gfx1100", 110000).stdout.split(), ["0", "gfx1100"])

    def test_a_card_that_cannot_be_opened_is_not_emulated(self):
        for devices, missing in ((["kfd"], "/dev/dri/renderD128"), (["dri/renderD128"], "/dev/kfd")):
            result = self.on_mock_card("gfx1100", 110000, devices, options=())
            self.assertEqual(result.stdout, "100\n")
            self.assertIn(f"has an AMD GPU, but {missing} is not available", result.stderr)

    def test_a_card_that_rocr_mishandles_or_does_not_know_is_named(self):
        for gpu, version, release in (("gfx1151", 110501, "7.2"), ("gfx950", 90500, "6.4")):
            result = self.on_mock_card(gpu, version)
            self.assertEqual(result.stdout, "100\n")
            self.assertIn(f"{gpu} needs the ROCr of ROCm {release} or later", result.stderr)

    def test_an_emulated_gpu_that_rocr_does_not_know_is_named(self):
        result = run(TRANSOM, "info", "--emulate", "gfx1100,gfx950", TRANSOM_ROCR=OWN_ROCR)
        self.assertIn("gfx950 needs the ROCr of ROCm 6.4 or later", result.stdout)


if __name__ == "__main__":
    unittest.main()

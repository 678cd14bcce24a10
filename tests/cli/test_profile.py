"""`transom run --profile`, against what arithmetic on the GPUs' published rates gives."""

import json
import sys
import unittest

from test_cli import PROGRAMS, TRANSOM, VECTOR_ADD, WithFolder, run

DRIVER = """
from ctypes import *
cuda = CDLL("libcuda.so.1")
context, stream, memory = c_void_p(), c_void_p(), c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuStreamCreate(byref(stream), 1) == cuda.cuMemAlloc_v2(byref(memory), c_size_t(1 << 30)) == 0
def kernel(name, body):
    ptx = f'''.version 7.0 .target sm_80 .address_size 64 .entry {name}(.param .u64 p) {{
      .reg .b32 i, t, s, x<4>; .reg .b64 a, o; .reg .f64 d; .shared .align 4 .b32 tile[8192];
      ld.param.u64 a, [p]; cvta.to.global.u64 a, a; mov.u32 t, %tid.x; mov.u32 i, %ctaid.x;
      mad.lo.u32 i, i, 256, t; mul.wide.u32 o, i, 16; add.u64 a, a, o; {body} ret; }}'''
    module, function = c_void_p(), c_void_p()
    assert cuda.cuModuleLoadData(byref(module), ptx.encode()) == 0
    assert cuda.cuModuleGetFunction(byref(function), module, name.encode()) == 0
    parameters = (c_void_p * 1)(addressof(memory))
    def launch(blocks, on=stream, threads=256):
        assert cuda.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, on, parameters, None) == 0
    return launch
def wait():
    assert cuda.cuCtxSynchronize() == 0
"""


class Profile(WithFolder):
    def profile(self, script, gpu="gfx1100", *options):
        path = self.folder / "statistics"
        command = TRANSOM, "run", "--emulate", gpu, "--profile", "--stats", path, *options, "--"
        result = run(*command, sys.executable, "-c", DRIVER + script, TRANSOM_EMULATOR_SAMPLES_ONLY=1)
        self.assertEqual(result.returncode, 0, result.stderr)
        statistics = json.loads(path.read_text())
        kernels = {row["name"]: row["estimate"] for row in statistics["kernels"]}
        return kernels, statistics["estimated_nanoseconds"], result.stderr

    def test_a_stream_of_loads_and_stores_goes_at_the_rate_of_dram(self):
        script = """
body = "ld.global.v4.b32 {x0, x1, x2, x3}, [a]; st.global.v4.b32 [a + 0x20000000], {x0, x1, x2, x3};"
kernel("move", body)(1 << 17)
wait()
"""
        for gpu, rate in ("gfx1100", 840), ("gfx1201", 610), ("gfx90a", 1370), ("gfx942", 4200):
            kernels, _, table = self.profile(script, gpu)
            self.assertAlmostEqual(kernels["move"]["nanoseconds"] / (2**30 / rate), 1.1, delta=0.1, msg=gpu)
            self.assertRegex(table, r"(?s)Estimated .* dram [^\n]* move\n")

    def test_an_array_that_is_mapped_in_pieces_is_still_one_array(self):
        script = """
body = "mul.wide.u32 o, t, 16; ld.param.u64 a, [p]; add.u64 a, a, o; mov.u32 s, 0; mov.u32 i, 0;"
body += "more: ld.global.v4.b32 {x0, x1, x2, x3}, [a]; add.u32 s, s, x0; add.u64 a, a, 4096;"
body += ".reg .pred q; add.u32 i, i, 1; setp.lt.u32 q, i, 1024; @q bra more; st.shared.u32 [tile], s;"
kernel("whole", body)(2000)
piece, device = c_size_t(2 << 20), (c_int * 8)(1, 0, 1, 0)
assert cuda.cuMemAddressReserve(byref(memory), c_size_t(4 << 20), c_size_t(0), None, c_uint64(0)) == 0
for start in memory.value, memory.value + piece.value:
    handle = c_uint64()
    assert cuda.cuMemCreate(byref(handle), piece, device, c_uint64(0)) == 0
    assert cuda.cuMemMap(c_uint64(start), piece, c_size_t(0), handle, c_uint64(0)) == 0
    for _ in range(64):
        assert cuda.cuMemCreate(byref(handle), piece, device, c_uint64(0)) == 0
assert cuda.cuMemSetAccess(memory, c_size_t(4 << 20), (c_int * 3)(1, 0, 3), c_size_t(1)) == 0
kernel("pieces", body)(2000)
wait()
"""
        kernels = self.profile(script, "gfx90a")[0]
        self.assertAlmostEqual(
            kernels["pieces"]["nanoseconds"] / kernels["whole"]["nanoseconds"], 1, delta=0.02
        )

    def test_double_precision_goes_at_its_issue_rate(self):
        script = """
body = "ld.global.f64 d, [a];" + "fma.rn.f64 d, d, d, d;" * 500 + "st.global.f64 [a], d;"
kernel("chain", body)(104 * 80)
wait()
"""
        estimate = self.profile(script, "gfx90a")[0]["chain"]
        # 104 compute units, of 64 lanes, at 1.7 GHz.
        self.assertAlmostEqual(estimate["nanoseconds"] / (80 * 256 * 500 / 64 / 1.7), 1.15, delta=0.15)
        self.assertEqual(list(estimate["bounds"]), ["vector_alu"])

    def test_bank_conflicts_show(self):
        script = """
for name, stride in ("padded", 132), ("plain", 128):
    place = f"mov.u32 s, tile; and.b32 t, t, 31; mad.lo.u32 s, t, {stride}, s;"
    kernel(name, place + "st.volatile.shared.b32 [s], i;" * 200)(9600)
wait()
"""
        kernels, _, table = self.profile(script)
        self.assertEqual(kernels["padded"]["lds_conflict_cycles"], 0)
        self.assertEqual(kernels["plain"]["lds_conflict_cycles"], 9600 * 8 * 200 * 31)
        self.assertRegex(table, r"lds +0.0% +97% +plain\n")

    def test_the_host_costs_a_round_trip_only_when_it_waits(self):
        script = 'launch = kernel("idle", "")\nfor _ in range(5): launch(1); launch(1); wait()'
        self.assertGreaterEqual(self.profile(script)[1]["round_trips"], 5 * 10_000)
        script = """
launch, graph, executable = kernel("idle", ""), c_void_p(), c_void_p()
assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
for _ in range(1000): launch(1)
assert cuda.cuStreamEndCapture(stream, byref(graph)) == 0
assert cuda.cuGraphInstantiateWithFlags(byref(executable), graph, 0) == 0
assert cuda.cuGraphLaunch(executable, stream) == 0
wait()
"""
        parts = self.profile(script, "gfx1100", "--specialise", "off")[1]
        self.assertLess(parts["round_trips"], 100 * 10_000)
        # With fences on both sides, a packet takes 2.8 us.
        self.assertLess(parts["packets"], 1000 * 2100)

    def test_the_trace_has_the_estimates_and_says_so(self):
        script = 'kernel("store", "st.global.b32 [a], i;")(1 << 16)\nwait()'
        kernels, _, _ = self.profile(script, "gfx1100", "--trace", self.folder / "trace")
        events = json.loads((self.folder / "trace").read_text())["traceEvents"]
        (event,) = (event for event in events if event.get("cat") == "kernels")
        self.assertEqual(event["args"], {"time": "estimated"})
        self.assertAlmostEqual(1000 * event["dur"] / kernels["store"]["nanoseconds"], 1, delta=0.01)

    def test_without_estimates_the_table_comes_from_the_gpus_own_times(self):
        command = TRANSOM, "run", "--emulate", "gfx1100", "--profile", "--"
        result = run(*command, "env", "TRANSOM_PROFILE=0", VECTOR_ADD)
        self.assertRegex(result.stderr, r"^Times measured by the GPU.\n.*Kernel\n 100% ")
        self.assertEqual(run(*command, "true").stderr, "No kernel ran, so there is no profile.\n")

    def test_results_and_status_stay_as_they_are(self):
        for gpu in "gfx1100", "gfx942":
            result = run(TRANSOM, "run", "--emulate", gpu, "--profile", "--", VECTOR_ADD)
            self.assertEqual((result.returncode, result.stdout), (0, "PASS\n"))

    def test_a_gpu_without_figures_is_refused(self):
        result = run(TRANSOM, "run", "--emulate", "gfx1030", "--profile", "--", VECTOR_ADD)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("profile one of gfx90a, gfx942, gfx1100, gfx1201", result.stderr)


class Mirroring(WithFolder):
    PRODUCT = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {x0,x1,x2,x3}, {t,t}, {t}, {x0,x1,x2,x3};"

    def launch(self, body, threads, *options):
        script = DRIVER + f'kernel("product", "{self.PRODUCT}{body}")(1, threads={threads})\nwait()'
        return run(TRANSOM, "run", "--emulate", "gfx90a", *options, "--", sys.executable, "-c", script)

    def test_a_block_has_a_wave_for_each_warp_only_if_the_simds_are_short_of_them(self):
        # Two blocks fit in LDS, and each wave stores once.
        body = "st.shared.b32 [tile], x1; st.global.v4.b32 [a], {x0, x1, x2, x3};"
        for threads, waves in (128, 4), (256, 4), (160, 5):
            stats = self.folder / f"{threads}.json"
            self.assertEqual(self.launch(body, threads, "--stats", stats).returncode, 0)
            self.assertEqual(json.loads(stats.read_text())["kernels"][0]["global_memory"], waves, threads)

    def test_memcheck_names_the_programs_own_thread(self):
        body = ".reg .pred q; setp.eq.u32 q, t, 70; @q st.global.b32 [a + 0x40000000], x0;"
        self.assertIn("by thread (70, 0, 0)", self.launch(body, 96, "--memcheck").stderr)


class Fences(unittest.TestCase):
    def test_no_program_of_streams_and_graphs_could_read_a_stale_line(self):
        for gpu in "gfx1100", "gfx942", "gfx1201":
            for name in (
                "streams_and_events",
                "default_stream_order",
                "thrust_sort",
                "packet_order",
                "repeated_arguments",
                "fused_kernels",
            ):
                command = TRANSOM, "run", "--emulate", gpu, "--", PROGRAMS / f"{name}-13-static"
                result = run(*command, TRANSOM_EMULATOR_CHECKS="stale-reads", TRANSOM_SPECIALISE="wait")
                self.assertEqual(result.returncode, 0, (gpu, name, result.stdout, result.stderr))


if __name__ == "__main__":
    unittest.main()

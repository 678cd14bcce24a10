"""Transom in someone else's process: how it gets there, and that it leaves no trace."""

import json
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from test_cli import BUILD, PROGRAMS, TRANSOM, VECTOR_ADD, WithFolder, run

NVCC, C_COMPILER = sys.argv.pop(1), sys.argv.pop(1)
LIBRARIES = BUILD / "lib/transom"
EMULATED = (TRANSOM, "run", "--emulate", "gfx1100")
DRIVER = """
import contextlib, os, signal, sys, threading, time
from ctypes import *
cuda = CDLL("libcuda.so.1")
context = c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
def kernel(number, additions=1):
    body = "ld.volatile.global.u32 x, [a]; mad.lo.u32 x, x, v, v; st.volatile.global.u32 [a], x;" * additions
    ptx = f'''.version 7.0 .target sm_80 .address_size 64 .global .u32 cell; .entry k(.param .u32 value) {{
      .reg .b32 x, v; .reg .b64 a; mov.u64 a, cell; ld.param.u32 v, [value]; {body} ret; }} // {number}'''
    module, function = c_void_p(), c_void_p()
    assert cuda.cuModuleLoadData(byref(module), ptx.encode()) == 0
    assert cuda.cuModuleGetFunction(byref(function), module, b"k") == 0
    parameters = (c_void_p * 1)(addressof(value := c_int(3)))
    return lambda: value and cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
def descendants(process):
    for task in os.listdir(f"/proc/{process}/task"):
        with contextlib.suppress(OSError):
            for child in open(f"/proc/{process}/task/{task}/children").read().split():
                yield int(child), open(f"/proc/{child}/comm").read()
                yield from descendants(child)
"""


class Building(WithFolder):
    def compiled(self, name, source, *options):
        path = self.folder / f"{name}.c"
        path.write_text(source)
        subprocess.run([C_COMPILER, path, "-o", self.folder / name, *options], check=True)
        return self.folder / name


class Injection(Building):
    def test_one_library_or_the_folder_is_enough(self):
        settings = [
            ("LD_PRELOAD", LIBRARIES / f"lib{name}") for name in ("cuda.so.1", "cudart.so.12", "cudart.so.13")
        ]
        # The last two load the system's libstdc++ first.
        programs = ["13-static", "12-shared", "system-stripped", "system-rpath"]
        for variable, value in [*settings, ("LD_LIBRARY_PATH", LIBRARIES)]:
            for program in filter(Path.exists, (PROGRAMS / f"vector_add-{name}" for name in programs)):
                result = run(program, TRANSOM_EMULATE="gfx1100", **{variable: value})
                self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""), (value, program))

    def test_our_rocr_brings_no_libstdcxx(self):
        script = DRIVER + "print(open('/proc/self/maps').read())"
        maps = run(*EMULATED, "--", sys.executable, "-c", script).stdout
        self.assertIn("libhsa-runtime64", maps)
        self.assertNotIn("libstdc++", maps)

    def test_a_preloaded_hook_sees_the_calls_and_dlsym_finds_the_linked_runtime(self):
        source = """#define _GNU_SOURCE
            #include <dlfcn.h>
            #include <stdio.h>
            int cudaMalloc(void** pointer, size_t bytes) {
              int version, (*get)(int*) = dlsym(RTLD_DEFAULT, "cudaRuntimeGetVersion");
              if (get(&version) == 0) fprintf(stderr, "%d\\n", version / 1000);
              return ((int (*)(void**, size_t))dlsym(RTLD_NEXT, "cudaMalloc"))(pointer, bytes);
            }"""
        hook = self.compiled("hook.so", source, "-shared", "-fPIC", "-ldl")
        for release in ("12", "13"):
            result = run(*EMULATED, "--", PROGRAMS / f"vector_add-{release}-shared", LD_PRELOAD=hook)
            self.assertEqual((result.stdout, set(result.stderr.split())), ("PASS\n", {release}))


class OtherPrograms(Building):
    def assert_same(self, *command):
        before, after = run(*command), run(TRANSOM, "run", "--", *command)
        self.assertEqual(
            (after.returncode, after.stdout, after.stderr), (before.returncode, before.stdout, before.stderr)
        )
        return before

    def test_a_library_may_have_much_static_tls_and_a_child_a_small_stack(self):
        source = """__thread char bytes[300000] __attribute__((tls_model("initial-exec")));
            char* get() { return bytes; }"""
        library = self.compiled("libtls.so", source, "-shared", "-fPIC")
        source = """#include <pthread.h>
            static void* nothing(void* data) { return data; }
            int main() { pthread_attr_t small; pthread_t thread; pthread_attr_init(&small);
              pthread_attr_setstacksize(&small, 16384);
              return pthread_create(&thread, &small, nothing, 0); }"""
        child = self.compiled("child", source, "-pthread")
        source = """#include <stdio.h>
            #include <stdlib.h>
            char* get();
            int main(int count, char** words) {
              fgets(get(), 99, fopen("/proc/self/comm", "r")); printf("%s%d", get(), count);
              return system(words[1]) != 0; }"""
        result = self.assert_same(self.compiled("parent", source, library), child)
        self.assertEqual((result.returncode, result.stdout), (0, "parent\n2"))

    @unittest.skipUnless(shutil.which("valgrind"), "this needs Valgrind")
    def test_valgrind_finds_an_overrun(self):
        program = self.compiled(
            "overrun", "#include <stdlib.h>\nint main() { ((volatile char*)malloc(8))[9] = 1; }"
        )
        result = self.assert_same("valgrind", "-q", "--log-file=/dev/null", "--error-exitcode=9", program)
        self.assertEqual(result.returncode, 9)

    def test_nvcc_changes_only_where_it_would_leave_no_ptx(self):
        source = self.folder / "kernel.cu"
        source.write_text("__global__ void k() {}\n")
        for options, is_changed in (
            ("-c -G -Werror all-warnings -gencode arch=compute_80,code=sm_80", False),
            ("-c -arch=sm_80", False),
            ("-c -gencode arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=compute_80", False),
            ("-c -gencode=arch=compute_80,code=sm_80", True),
            ("-c -arch compute_80 -code sm_80", True),
            ("--cubin -arch=sm_80", True),
        ):
            result = run(TRANSOM, "run", "--", NVCC, "--dryrun", *options.split(), source)
            self.assertEqual(
                (result.returncode, "generate-line-info" in result.stderr), (0, is_changed), options
            )


class Compiler(WithFolder):
    def python(self, script, *options):
        temporary = self.folder / "tmp"
        temporary.mkdir(exist_ok=True)
        command = (
            *EMULATED,
            "--cache-dir",
            self.folder / "cache",
            *options,
            "--",
            sys.executable,
            "-c",
            DRIVER + script,
        )
        result = run(*command, TMPDIR=temporary)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def test_it_is_no_child_and_takes_one_thread(self):
        script = """
signals = []
signal.signal(signal.SIGCHLD, lambda *_: signals.append(1))
launches = [kernel(number) for number in range(12)]
assert all(launch() == 0 for launch in launches)
counts = []
for launch in launches * 20:
    assert launch() == 0
    names = []
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError): names.append(open(f"/proc/self/task/{task}/comm").read())
    counts.append(names.count("transom-leisure\\n"))
assert max(counts) == 1 and not signals, (counts, signals)
for _ in range(100):
    try: sys.exit(f"wait gave {os.waitpid(-1, os.WNOHANG)}")
    except ChildProcessError: time.sleep(0.002)
"""
        self.python(script)

    def test_one_that_is_killed_is_run_again(self):
        script = """
launch = kernel(0, 3000)
def kill_the_compiler():
    while True:
        for process, name in descendants(os.getpid()):
            if name == "transom-jit\\n": return os.kill(process, signal.SIGKILL)
threading.Thread(target=kill_the_compiler).start()
print(launch(), launch())
"""
        result = self.python(script)
        self.assertEqual(result.stdout, "304 0\n")
        self.assertIn("was killed by signal 9", result.stderr)


class Records(WithFolder):
    def test_a_report_goes_to_a_pipe_and_lists_only_real_failures(self):
        script = '"$0" && "$0"'
        for program in (VECTOR_ADD, PROGRAMS / "vector_add-13-shared"):
            result = run(*EMULATED, "--report", "/dev/stderr", "--", "sh", "-c", script, program)
            report = json.loads(result.stderr)
            self.assertEqual((report["emulated"], report["failures"]), (True, []))
            self.assertEqual([kernel["count"] for kernel in report["kernels"]], [2])
        preloaded = run(
            VECTOR_ADD, LD_LIBRARY_PATH=LIBRARIES, TRANSOM_EMULATE="gfx1100", TRANSOM_TRACE="/dev/stderr"
        )
        self.assertGreater(len(json.loads(preloaded.stderr)["traceEvents"]), 5)

    def test_a_memory_error_fails_the_run_whatever_the_program_returns(self):
        script = (
            DRIVER
            + """
ptx = b'''.version 7.0 .target sm_80 .address_size 64 .entry k(.param .u64 p) {
  .reg .b64 a; ld.param.u64 a, [p]; st.global.u32 [a+400], 1; ret; }'''
module, function, memory = c_void_p(), c_void_p(), c_void_p()
cuda.cuModuleLoadData(byref(module), ptx), cuda.cuModuleGetFunction(byref(function), module, b"k")
cuda.cuMemAlloc_v2(byref(memory), int(sys.argv[1]))
cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, (c_void_p * 1)(addressof(memory)), None)
"""
        )
        for size, status in ((404, 0), (400, 1)):
            program = (sys.executable, "-c", script, size)
            hidden = run(*EMULATED, "--memcheck", "--", "sh", "-c", '"$@"; true', "sh", *program)
            alone = run(*program, LD_LIBRARY_PATH=LIBRARIES, TRANSOM_EMULATE="gfx1100", TRANSOM_MEMCHECK=1)
            self.assertEqual((hidden.returncode, alone.returncode), (status, status))

    def test_a_relayed_program_keeps_its_status_and_its_signals(self):
        self.assertEqual(run(*EMULATED, "--memcheck", "--", "sh", "-c", "exit 7").returncode, 7)
        self.assertEqual(
            run(*EMULATED, "--memcheck", "--", "sh", "-c", "kill $PPID; exec sleep 9").returncode, -15
        )


class Traffic(WithFolder):
    BYTES = 4 << 20

    def statistics(self, gpus, *arguments, **variables):
        path = self.folder / "statistics.json"
        command = (TRANSOM, "run", "--emulate", gpus, "--stats", path, "--", PROGRAMS / "traffic-13-static")
        self.assertEqual(run(*command, *arguments, **variables).stdout, "PASS\n")
        return json.loads(path.read_text())

    def crossings(self, *arguments, **variables):
        """How often the program's 4 MiB crossed a bus: in kernels, in copy engines, and by migration."""
        return [
            round(count / self.BYTES)
            for count in self.statistics(*arguments, **variables)["bus_bytes"].values()
        ]

    def test_copies_use_the_engines_if_there_are_any(self):
        for gpus in ("gfx942,gfx942", "gfx90a,gfx90a"):
            self.assertEqual(self.crossings(gpus, "copies"), [0, 3, 0])
            self.assertEqual(self.crossings(gpus, "copies", HSA_ENABLE_SDMA=0), [3, 0, 0])
        self.assertGreaterEqual(self.crossings("gfx1201,gfx1100", "copies")[1], 2)

    def test_managed_pages_move_to_the_gpu_if_there_is_svm(self):
        for gpus in ("gfx1100,gfx1030", "gfx942"):
            self.assertEqual(self.crossings(gpus, "managed"), [4, 0, 0])
            for hint in ("prefetch", "prefer"):
                self.assertEqual(self.crossings(gpus, hint), [0, 0, 2])
                self.assertEqual(self.crossings(gpus, hint, HSA_USE_SVM=0), [4, 0, 0])

    def test_warm_allocations_make_no_call_to_the_kernel_driver(self):
        few, many = (
            self.statistics("gfx1100", "allocations", rounds)["driver_memory_calls"] for rounds in (3, 300)
        )
        self.assertEqual(few, many)

    def test_host_memory_comes_from_the_gpus_own_node(self):
        script = (
            DRIVER
            + f"""
rocr = CDLL("{LIBRARIES}/rocr/libhsa-runtime64.so.1")
for device in (0, 1):
    memory, reported, owner = c_void_p(), c_int(), c_uint()
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), device) == cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAllocHost_v2(byref(memory), 100) == 0
    assert cuda.cuDeviceGetAttribute(byref(reported), 134, device) == 0
    info = (c_uint64 * 6)(48)  # hsa_amd_pointer_info_t, as far as its owner.
    assert rocr.hsa_amd_pointer_info(memory, info, None, None, None) == 0
    assert rocr.hsa_agent_get_info(c_uint64(info[5]), 16, byref(owner)) == 0
    print(reported.value, owner.value)
"""
        )
        command = (TRANSOM, "run", "--emulate", "gfx942,gfx942", "--", sys.executable, "-c", script)
        self.assertEqual(run(*command, TRANSOM_EMULATOR_NUMA_NODES=2).stdout, "0 0\n1 1\n")


if __name__ == "__main__":
    unittest.main()

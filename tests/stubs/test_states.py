"""Calls every implemented function in each state that forbids it, and uses handles after their end."""

import ctypes
import os
import sys
from pathlib import Path

from declarations import INVALID_CONTEXT, INVALID_HANDLE, INVALID_VALUE, NOT_INITIALIZED, functions

HEADERS = Path(sys.argv[1])
PTX = (Path(__file__).parents[1] / "driver/add_ptx.h").read_text().split('R"(')[1].split(')"')[0].encode()

cuda, runtime = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libcudart.so.13")
problems = []


def check_state(tested, situation, expected):
    """No argument is looked at in these states. Only the state gives this code."""
    for function in tested:
        entry = getattr(runtime if function.row.symbol.startswith("cuda") else cuda, function.row.symbol)
        if (code := entry(*[ctypes.c_uint64(0)] * 32)) != expected:
            problems.append(f"{function.row.symbol} gave {code} {situation}, not {expected}")


def call(name, *arguments):
    return getattr(cuda, name)(
        *(ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments)
    )


def create(name, *arguments):
    handle = ctypes.c_uint64()
    assert call(name, ctypes.byref(handle), *arguments) == 0, name
    return handle.value


def check_ended_handles():
    extent = (ctypes.c_size_t * 5)(16, 16, 0, 1 << 32 | 1, 0)
    pool = (ctypes.c_int * 32)(1, 0, 1, 0)
    answer = ctypes.create_string_buffer(256)
    context, graph = create("cuCtxCreate_v4", 0, 0, 0), create("cuGraphCreate", 0)
    module, library = create("cuModuleLoadData", PTX), create("cuLibraryLoadData", PTX, *[0] * 6)
    executable = create("cuGraphInstantiateWithFlags", graph, 0)
    memory_pool, texture = create("cuMemPoolCreate", pool), create("cuTexRefCreate")
    queries = [
        ("cuCtxGetApiVersion", context, answer),
        ("cuGraphGetNodes", graph, 0, answer),
        ("cuGraphExecGetFlags", executable, answer),
        ("cuGraphNodeGetType", create("cuGraphAddEmptyNode", graph, 0, 0), answer),
        ("cuModuleGetFunctionCount", answer, module),
        ("cuFuncGetName", answer, create("cuModuleGetFunction", module, b"nothing")),
        ("cuLibraryGetKernelCount", answer, library),
        ("cuKernelGetName", answer, create("cuLibraryGetKernel", library, b"nothing")),
        ("cuMemPoolTrimTo", memory_pool, 0),
        ("cuTexRefGetFlags", answer, texture),
        ("cuStreamGetFlags", create("cuStreamCreate", 0), answer),
        ("cuEventQuery", create("cuEventCreate", 0)),
        ("cuArray3DGetDescriptor_v2", answer, create("cuArray3DCreate_v2", extent)),
        ("cuMipmappedArrayGetLevel", answer, create("cuMipmappedArrayCreate", extent, 2), 0),
    ]
    for query in queries:
        assert call(*query) == 0, query
    for end in (("cuGraphDestroy", graph), ("cuGraphExecDestroy", executable), ("cuLibraryUnload", library),
                ("cuMemPoolDestroy", memory_pool), ("cuTexRefDestroy", texture),
                ("cuCtxDestroy_v2", context)):  # fmt: skip
        assert call(*end) == 0, end
    create("cuCtxCreate_v4", 0, 0, 0)
    for query in queries:
        allowed = {INVALID_CONTEXT} if query[1] == context else {INVALID_HANDLE, INVALID_VALUE}
        if (code := call(*query)) not in allowed:
            problems.append(f"{query[0]} gave {code} for a handle that has ended")


def main():
    driver = list(functions(HEADERS, "driver"))
    both = driver + list(functions(HEADERS, "runtime"))
    check_state([each for each in driver if each.row.needs != "nothing"], "before cuInit", NOT_INITIALIZED)
    assert cuda.cuInit(0) == 0
    check_state([each for each in driver if each.row.needs == "context"], "with no context", INVALID_CONTEXT)
    check_ended_handles()
    if os.fork() == 0:
        check_state([each for each in both if each.row.needs != "nothing"], "after a fork", NOT_INITIALIZED)
        print(*problems, f"{len(both)} functions", sep="\n", flush=True)
        os._exit(bool(problems) or len(both) < 600)
    return os.waitstatus_to_exitcode(os.wait()[1])


sys.exit(main())

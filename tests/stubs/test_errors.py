"""Calls every implemented function with one bad argument at a time, and in each state that forbids it.

The parameters, and the codes that each function may return, come from the toolkit's headers. Those often
leave out the code for the very fault, so that one is accepted too.
"""

import ctypes
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "stubs"))
from tables import read_api  # noqa: E402

HEADERS = Path(sys.argv[1])
PTX = (ROOT / "tests/driver/add_ptx.h").read_text().split('R"(')[1].split(')"')[0].encode()
FOREIGN, NO_DEVICE, NO_FLAG, NO_ENUMERATOR = 0x12340, 99, 1 << 30, 0x7FFFFFF0
INVALID_VALUE, NOT_INITIALIZED, INVALID_DEVICE, INVALID_CONTEXT, INVALID_HANDLE = 1, 3, 101, 201, 400
INVALID_DIRECTION = 21

# Pointers that may be null although they come first, and the two exceptions in docs/api.md.
ACCEPTED = set((Path(__file__).parent / "accepted_arguments.txt").read_text().split())

RUNTIME_HANDLES = [
    "Stream",
    "Event",
    "Graph",
    "GraphNode",
    "GraphExec",
    "Array",
    "MipmappedArray",
    "Library",
    "Kernel",
    "UserObject",
]
RUNTIME_TYPES = {
    **{f"cuda{name}_t": f"CU{name[0].lower()}{name[1:]}" for name in RUNTIME_HANDLES},
    "cudaMemPool_t": "CUmemoryPool",
    "cudaArray_const_t": "CUarray",
    "cudaMipmappedArray_const_t": "CUmipmappedArray",
}

cuda, runtime = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libcudart.so.13")
problems = []


class Function:
    def __init__(self, library, row, parameters, documented):
        self.name, self.needs, self.documented = row.function, row.needs, documented
        self.entry = getattr(library, row.symbol)
        declared = (re.fullmatch(r"(.*?)(\w+)", text.strip()) for text in parameters.split(","))
        words = r"\b(const|enum|struct)\b|\s"
        self.parameters = [(re.sub(words, "", found[1]), found[2]) for found in declared if found[1]]
        self.parameters = [(RUNTIME_TYPES.get(kind, kind), name) for kind, name in self.parameters]

    def call(self, handles, **bad):
        def plausible(kind, name):
            if kind.endswith("*") and kind not in handles:
                return ctypes.create_string_buffer(4096)
            is_amount = re.search(
                "count|size|bytes|width|height|pitch|^num(?!Dep|.*Options)|^N$|^len$", name, re.IGNORECASE
            )
            return ctypes.c_uint64(handles.get(kind, 4 if is_amount and kind[:2] != "CU" else 0))

        return self.entry(
            *(
                ctypes.c_uint64(bad[name]) if name in bad else plausible(kind, name)
                for kind, name in self.parameters
            )
        )

    def passes_structures(self):
        """We do not know their sizes, so we cannot place the other arguments."""
        return any(
            re.fullmatch(r"dim3|\w+(Extent|Ptr|[lL]ocation|Handle_t)|CUipc\w+", kind)
            for kind, _ in self.parameters
        )


def functions(library, table, header, codes_header):
    codes = dict(
        re.findall(r"\b(CUDA_ERROR_\w+|cudaError\w+)\s*=\s*(\d+)", (HEADERS / codes_header).read_text())
    )
    text = re.sub(r"__dv\((?:[^()]|\([^()]*\))*\)", "", (HEADERS / header).read_text())
    pattern = r"/\*\*((?:(?!\*/).)*)\*/[^;/]*?(?:CUresult CUDAAPI|cudaError_t CUDARTAPI) (\w+)\(([^;]*)\);"
    rows = [row for row in read_api(table) if row.is_in(13)]
    for comment, name, parameters in re.findall(pattern, text, re.DOTALL):
        symbol = re.search(rf"#define {name}\s+(?:__CUDA_API_PT..\()?({name}\w*)", text)
        row = next((row for row in rows if row.symbol == (symbol[1] if symbol else name)), None)
        if row and not row.gap and row.needs != "raw":
            documented = {int(codes[word]) for word in re.findall(r"\w+", comment) if word in codes}
            if "note_init_rt" in comment:
                documented.add(NOT_INITIALIZED)
            yield Function(library, row, parameters, documented)


def create(name, *arguments):
    handle = ctypes.c_uint64()
    wide = (ctypes.c_uint64(value) if isinstance(value, int) else value for value in arguments)
    assert getattr(cuda, name)(ctypes.byref(handle), *wide) == 0, name
    return handle.value


def make_handles():
    """A good value for each type of parameter that zero does not suit."""
    extent = (ctypes.c_size_t * 5)(16, 16, 0, 1 << 32 | 1, 0)
    pool = (ctypes.c_int * 32)(1, 0, 1, 0)
    made = {"CUcontext": create("cuCtxCreate_v4", 0, 0, 0), "CUgraph": create("cuGraphCreate", 0)}
    made |= {
        "CUmodule": create("cuModuleLoadData", PTX),
        "CUlibrary": create("cuLibraryLoadData", PTX, *[0] * 6),
    }
    return made | {
        "CUstream": create("cuStreamCreate", 0),
        "CUevent": create("cuEventCreate", 0),
        "CUfunction": create("cuModuleGetFunction", made["CUmodule"], b"nothing"),
        "CUkernel": create("cuLibraryGetKernel", made["CUlibrary"], b"nothing"),
        "CUgraphNode": create("cuGraphAddEmptyNode", made["CUgraph"], 0, 0),
        "CUgraphExec": create("cuGraphInstantiateWithFlags", made["CUgraph"], 0),
        "CUmemoryPool": create("cuMemPoolCreate", pool),
        "CUarray": create("cuArray3DCreate_v2", extent),
        "CUmipmappedArray": create("cuMipmappedArrayCreate", extent, 2),
        "CUtexref": create("cuTexRefCreate"),
        **dict.fromkeys(("CUdeviceptr", "void*"), create("cuMemAllocManaged", 4096, 1)),
        **dict.fromkeys(("CUmemAllocationHandleType", "cudaMemAllocationHandleType"), 1),
        "cudaMemcpyKind": 4,
    }


def stale_handles():
    handles = make_handles()
    for kind, name in (("CUgraph", "cuGraphDestroy"), ("CUgraphExec", "cuGraphExecDestroy"),
                       ("CUlibrary", "cuLibraryUnload"), ("CUmemoryPool", "cuMemPoolDestroy"),
                       ("CUtexref", "cuTexRefDestroy"), ("CUcontext", "cuCtxDestroy_v2")):  # fmt: skip
        assert getattr(cuda, name)(ctypes.c_uint64(handles[kind])) == 0, name
    return {kind: value for kind, value in handles.items() if value >> 56}


def faults(function, stale, enumerations):
    """Yields the obvious code, a parameter, and a bad value for it."""
    for position, (kind, name) in enumerate(function.parameters):
        if kind in stale or kind in ("CUlinkState", "CUuserObject", "CUgreenCtx", "CUsurfref"):
            code = INVALID_CONTEXT if kind == "CUcontext" else INVALID_HANDLE
            yield from ((code, name, value) for value in (FOREIGN, stale.get(kind, 0)))
        elif kind == "CUdevice" or (kind == "int" and re.fullmatch(r"\w*[dD]evice|ordinal", name)):
            yield INVALID_DEVICE, name, NO_DEVICE
        elif kind in enumerations:
            yield INVALID_DIRECTION if kind == "cudaMemcpyKind" else INVALID_VALUE, name, NO_ENUMERATOR
        elif name.lower() == "flags" and not kind.endswith("*"):
            yield INVALID_VALUE, name, NO_FLAG
        elif kind.endswith("*") and position == 0:
            yield INVALID_VALUE, name, 0


def expect(function, situation, code, allowed):
    if code not in allowed:
        problems.append(f"{function.name}:{situation} gave {code}, not one of {sorted(allowed)}")


def check_state(tested, situation, code):
    for function in tested:
        expect(function, situation, function.call({}), {code})


def check_arguments(tested):
    types = (HEADERS / "cuda.h").read_text() + (HEADERS / "driver_types.h").read_text()
    enumerations = {
        name.removesuffix("_enum") for name in re.findall(r"\benum (?:__device_builtin__ )?(\w+)", types)
    }
    stale, handles, count = stale_handles(), make_handles(), 0
    for function in (function for function in tested if not function.passes_structures()):
        for obvious, name, value in faults(function, stale, enumerations):
            if f"{function.name}:{name}" not in ACCEPTED:
                allowed = function.documented | {INVALID_VALUE, obvious}
                code = function.call(handles, **{name: value})
                # Our guess at another argument may be what the function refuses.
                if code in allowed or code == 0 or code != function.call(handles):
                    expect(function, f"{name} = {value:#x}", code, allowed)
                    count += 1
    return count


def main():
    driver = list(functions(cuda, "driver", "cuda.h", "cuda.h"))
    both = driver + list(functions(runtime, "runtime", "cuda_runtime_api.h", "driver_types.h"))
    check_state(
        [function for function in driver if function.needs != "nothing"], "before cuInit", NOT_INITIALIZED
    )
    assert cuda.cuInit(0) == 0
    check_state(
        [function for function in driver if function.needs == "context"], "no context", INVALID_CONTEXT
    )
    count = check_arguments(both)
    if os.fork() == 0:
        check_state(
            [function for function in both if function.needs != "nothing"], "after fork", NOT_INITIALIZED
        )
        print(*problems, f"{len(both)} functions, {count} bad arguments", sep="\n", flush=True)
        os._exit(bool(problems) or len(both) < 600)
    return os.waitstatus_to_exitcode(os.wait()[1])


sys.exit(main())

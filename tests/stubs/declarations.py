"""The implemented functions, with their parameters and the codes that the toolkit's headers document."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "stubs"))
from tables import Row, read_api

INVALID_VALUE, NOT_INITIALIZED, INVALID_DEVICE, INVALID_CONTEXT, INVALID_HANDLE = 1, 3, 101, 201, 400
INVALID_DIRECTION, INVALID_FUNCTION = 21, 98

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


@dataclass
class Function:
    row: Row
    parameters: list[tuple[str, str]]  # Each one's type, in the driver's spelling, and its name.
    documented: set[int]


def parameters_of(text):
    declared = (re.fullmatch(r"(.*?)(\w+)", each.strip()) for each in text.split(","))
    plain = [
        (re.sub(r"\b(const|enum|struct)\b|\s", "", found[1]), found[2]) for found in declared if found[1]
    ]
    return [(RUNTIME_TYPES.get(kind, kind), name) for kind, name in plain]


def functions(headers, table):
    header, codes_header = ("cuda.h",) * 2 if table == "driver" else ("cuda_runtime_api.h", "driver_types.h")
    codes = dict(
        re.findall(r"\b(CUDA_ERROR_\w+|cudaError\w+)\s*=\s*(\d+)", (headers / codes_header).read_text())
    )
    text = re.sub(r"__dv\((?:[^()]|\([^()]*\))*\)", "", (headers / header).read_text())
    pattern = r"/\*\*((?:(?!\*/).)*)\*/[^;/]*?(?:CUresult CUDAAPI|cudaError_t CUDARTAPI) (\w+)\(([^;]*)\);"
    rows = [row for row in read_api(table) if row.is_in(13)]
    for comment, name, parameters in re.findall(pattern, text, re.DOTALL):
        symbol = re.search(rf"#define {name}\s+(?:__CUDA_API_PT..\()?({name}\w*)", text)
        row = next((row for row in rows if row.symbol == (symbol[1] if symbol else name)), None)
        if row and not row.gap and row.needs != "raw":
            documented = {int(codes[word]) for word in re.findall(r"\w+", comment) if word in codes}
            if "note_init_rt" in comment:
                documented.add(NOT_INITIALIZED)
            yield Function(row, parameters_of(parameters), documented)

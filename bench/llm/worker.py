"""Runs cases on one side, in a process of its own, and prints a line of figures for each.

Only the workgroups that the timing model observes are run, so the data do not matter, and are never set.
"""

import json
import os
import re
import sys
from collections.abc import Callable
from ctypes import (
    CDLL,
    RTLD_GLOBAL,
    Structure,
    byref,
    c_bool,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_void_p,
)
from functools import cache
from typing import Any

from estimates import take_figures

from llm.cases import GEMMS, OPERATIONS, Attention, Gemm, Product

GGML_TYPES = {"f32": 0, "f16": 1, "Q8_0": 8, "Q4_K": 12}
GGML_PRECISION_F32 = 10
# Of the factors, then of the result and the sums: CUDA's type and compute type, and rocBLAS's types.
GEMM_TYPES = {
    "f64": ((1, 1, 70), (152, 152, 152), c_double),
    "f32": ((0, 0, 68), (151, 151, 151), c_float),
    "f16": ((2, 2, 68), (150, 150, 151), c_float),
    "bf16": ((14, 14, 68), (168, 168, 151), c_float),
    "int8": ((3, 10, 72), (160, 162, 162), c_int),
}
Run = Callable[[], None]


class ContextParameters(Structure):
    _fields_ = (("bytes", c_size_t), ("buffer", c_void_p), ("allocates_nothing", c_bool))


def check(status: int) -> None:
    if status != 0:
        sys.exit(f"a call failed with status {status}")


class Ggml:
    def __init__(self, backend: str) -> None:
        self.library = CDLL("libggml.so.0", RTLD_GLOBAL)
        device = self.backend_reg_dev_get(self.backend_load(backend.encode()), c_size_t(0))
        self.backend = self.backend_dev_init(device, None)

    def __getattr__(self, name: str) -> Callable[..., c_void_p]:
        function = getattr(self.library, f"ggml_{name}")
        function.restype = c_void_p
        return lambda *arguments: c_void_p(function(*arguments))

    def prepare(self, case: Product | Attention) -> Run:
        context = self.init(ContextParameters(1 << 20, None, True))

        def tensor(kind: str, *sizes: int) -> c_void_p:
            return self.new_tensor(context, GGML_TYPES[kind], len(sizes), (c_int64 * 4)(*sizes))

        if isinstance(case, Product):
            weights = tensor(case.weights, case.depth, case.rows)
            result = self.mul_mat(context, weights, tensor("f32", case.depth, case.tokens))
        else:
            queries = tensor("f32", case.head_size, case.tokens, case.heads)
            keys, values = (tensor("f16", case.head_size, case.context, case.key_heads) for _ in range(2))
            mask = tensor("f16", case.context, case.tokens)
            scales = map(c_float, (case.head_size**-0.5, 0, 0))
            result = self.flash_attn_ext(context, queries, keys, values, mask, *scales)
            self.flash_attn_ext_set_prec(result, GGML_PRECISION_F32)
        graph = self.new_graph(context)
        self.build_forward_expand(graph, result)
        self.backend_alloc_ctx_tensors(context, self.backend)
        return lambda: check(self.backend_graph_compute(self.backend, graph).value or 0)


class Blas:
    def __init__(self, is_native: bool) -> None:
        self.is_native = is_native
        self.runtime = CDLL("libamdhip64.so.6" if is_native else "libcudart.so.12")
        self.library = CDLL("librocblas.so.4" if is_native else "libcublas.so.12")
        self.handle = c_void_p()
        check(
            (self.library.rocblas_create_handle if is_native else self.library.cublasCreate_v2)(
                byref(self.handle)
            )
        )

    def call(self, name: str, *arguments: Any) -> None:
        check(getattr(self.runtime, ("hip" if self.is_native else "cuda") + name)(*arguments))

    def prepare(self, case: Gemm) -> Run:
        factor, result, sums = GEMM_TYPES[case.element][1] if self.is_native else GEMM_TYPES[case.element][0]
        scalar: Any = GEMM_TYPES[case.element][2]

        def matrix(kind: int, operation: str, rows: int, columns: int) -> tuple[Any, ...]:
            address = c_void_p()
            self.call("Malloc", byref(address), c_size_t(8 * rows * columns * case.batch))
            return address, kind, rows if operation == "N" else columns, c_int64(rows * columns)

        operations = [(111 if self.is_native else 0) + (letter == "T") for letter in case.operations]
        a, b = (
            matrix(factor, case.operations[0], case.m, case.k),
            matrix(factor, case.operations[1], case.k, case.n),
        )
        c = matrix(result, "N", case.m, case.n)
        shared = (
            self.handle,
            *operations,
            case.m,
            case.n,
            case.k,
            byref(scalar(1)),
            *a,
            *b,
            byref(scalar(0)),
            *c,
        )

        def run() -> None:
            if self.is_native:
                check(self.library.rocblas_gemm_strided_batched_ex(*shared, *c, case.batch, sums, 0, 0, 0))
            else:
                check(self.library.cublasGemmStridedBatchedEx(*shared, case.batch, sums, -1))
            self.call("DeviceSynchronize")

        return run


def main() -> None:
    part, pattern, backend, emulator = sys.argv[1:]
    ggml, blas = cache(lambda: Ggml(backend)), cache(lambda: Blas(backend.endswith("hip.so")))
    for case in OPERATIONS if part == "operations" else GEMMS:
        if not re.search(pattern, str(case)):
            continue
        # The first run loads code and fills pools. The second has operands that no cache holds.
        for _ in range(2):
            run = blas().prepare(case) if isinstance(case, Gemm) else ggml().prepare(case)
            take_figures(CDLL(emulator))
            run()
        print(json.dumps([str(case), take_figures(CDLL(emulator))]), flush=True)
    os._exit(0)  # ggml's destructors expect its back ends to have been freed.


if __name__ == "__main__":
    main()

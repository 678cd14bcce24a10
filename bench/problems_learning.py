"""GEMM, quantised matrix-vector products, softmax and attention."""

import functools
import math
import random
import struct
from array import array

from problem import Launch, Problem, benchmark, blocks, dot, integers, reals, repeated, thread_each, zeros


def gemm(m: int, n: int, k: int, tile: int, block: tuple[int, ...]) -> Problem:
    c, a, b = zeros("f", m * n), reals(m * k), reals(k * n)
    launch = Launch((blocks(n, tile), blocks(m, tile)), block, [c, a, b, m, n, k])
    return Problem([launch], c, lambda i: dot(a[i // n * k : (i // n + 1) * k], b[i % n :: n]), 1e-4)


@benchmark("GEMM")
def gemm_naive(scale: int) -> Problem:
    return gemm(16 * math.isqrt(scale), 30 * math.isqrt(scale), 200, 16, (16, 16))


@benchmark("GEMM")
def gemm_tiled(scale: int) -> Problem:
    return gemm(16 * math.isqrt(scale), 30 * math.isqrt(scale), 200, 16, (16, 16))


@benchmark("GEMM")
def gemm_blocked(scale: int) -> Problem:
    return gemm(64 * math.isqrt(scale), 64 * math.isqrt(scale), 128, 64, (256,))


def half_gemm(scale: int, b_is_transposed: bool) -> Problem:
    """Quarters are exact in half precision, and so are their sums in single precision."""
    m, n, k = 128 * math.isqrt(scale), 64 * math.isqrt(scale), 256
    a, b = (repeated("f", lines * k, lambda: random.randrange(-8, 8) / 4) for lines in (m, n))
    c, halves = zeros("f", m * n), [array("H", struct.pack(f"{len(x)}e", *x)) for x in (a, b)]

    def expected(i: int) -> float:
        row, column = divmod(i, n)
        line = b[column * k : (column + 1) * k] if b_is_transposed else b[column::n]
        return dot(a[row * k : (row + 1) * k], line)

    return Problem([Launch((n // 64, m // 128), (128,), [c, *halves, n, k])], c, expected)


@benchmark("tensor-core GEMM")
def gemm_wmma(scale: int) -> Problem:
    return half_gemm(scale, b_is_transposed=False)


@benchmark("tensor-core GEMM")
def gemm_mma(scale: int) -> Problem:
    return half_gemm(scale, b_is_transposed=True)


@benchmark("quantised matrix-vector")
def matvec_q4(scale: int) -> Problem:
    rows, columns, layout = 8 * scale, 4096, struct.Struct("e16s")
    row_bytes = columns // 32 * layout.size
    groups = (
        layout.pack(random.uniform(0.01, 0.1), random.randbytes(16)) for _ in range(rows * columns // 32)
    )
    y, weights, x = zeros("f", rows), array("B", b"".join(groups)), reals(columns)

    def expected(row: int) -> float:
        unpacked = layout.iter_unpack(weights[row * row_bytes : (row + 1) * row_bytes])
        return dot((s * ((q >> shift & 15) - 8) for s, both in unpacked for shift in (0, 4) for q in both), x)

    return Problem([Launch((rows // 4,), (32, 4), [y, weights, x, rows, columns])], y, expected, 1e-3)


@benchmark("quantised matrix-vector")
def matvec_q8(scale: int) -> Problem:
    rows, columns = 8 * scale, 4096
    weights, x = (array("b", integers(count, 8, "B").tobytes()) for count in (rows * columns, columns))
    y, scales = zeros("f", rows), reals(rows, 0.01, 0.1)
    launch = thread_each(32 * rows, y, weights, scales, x, rows, columns // 4, block=128)
    return Problem([launch], y, lambda r: scales[r] * dot(weights[r * columns : (r + 1) * columns], x), 1e-6)


@benchmark("softmax")
def softmax(scale: int) -> Problem:
    rows, columns = 8 * scale, 1000
    out, data = zeros("f", rows * columns), reals(rows * columns, -8, 8)
    totals = [sum(map(math.exp, data[row * columns : (row + 1) * columns])) for row in range(rows)]
    launch = thread_each(32 * rows, out, data, rows, columns, block=128)
    return Problem([launch], out, lambda i: math.exp(data[i]) / totals[i // columns], 1e-7)


@benchmark("attention")
def attention(scale: int) -> Problem:
    heads, length, width = scale, 128, 16
    out, q, k, v = zeros("f", heads * length * width), *(reals(heads * length * width) for _ in range(3))

    @functools.cache
    def weights(row: int) -> list[float]:
        keys = range(row - row % length, row + 1)
        query = q[row * width : (row + 1) * width]
        return [math.exp(dot(query, k[j * width : (j + 1) * width]) / 4) for j in keys]

    def expected(i: int) -> float:
        first = i - i % (length * width) + i % width
        return dot(weights(i // width), v[first : i + 1 : width]) / sum(weights(i // width))

    return Problem([Launch((length // 64, heads), (64,), [out, q, k, v, length, 0.25])], out, expected, 1e-4)

"""Streaming, stencils, reductions, scans and sorts."""

import ctypes
import math
from collections import Counter

from problem import Launch, Problem, benchmark, blocks, dot, integers, reals, thread_each, zeros


@benchmark("streaming")
def saxpy(scale: int) -> Problem:
    n = 4000 * scale
    x, y = reals(n), reals(n)
    return Problem([thread_each(n, n, 2.5, x, y)], y, lambda i: 2.5 * x[i] + y[i], 1e-6)


@benchmark("streaming")
def triad(scale: int) -> Problem:
    n = 8000 * scale
    a, b, c = zeros("d", n), reals(n, typecode="d"), reals(n, typecode="d")
    launch = Launch((4 * scale,), (256,), [a, b, c, ctypes.c_double(3), ctypes.c_uint64(n)])
    return Problem([launch], a, lambda i: b[i] + 3 * c[i], 1e-14)


@benchmark("streaming")
def transpose(scale: int) -> Problem:
    width, height = 90 * math.isqrt(scale), 60 * math.isqrt(scale)
    out, data = zeros("f", width * height), reals(width * height)
    launch = Launch((blocks(width, 32), blocks(height, 32)), (32, 8), [out, data, width, height])
    return Problem([launch], out, lambda i: data[i % height * width + i // height])


@benchmark("streaming")
def bias_gelu(scale: int) -> Problem:
    channels, n = 768, 768 * 5 * scale
    out, data, bias = zeros("f", n), reals(n, -3, 3), reals(channels)

    def expected(i: int) -> float:
        x: float = data[i] + bias[i % channels]
        return 0.5 * x * (1 + math.tanh(0.7978845608 * (x + 0.044715 * x**3)))

    return Problem([thread_each(n, out, data, bias, n, channels)], out, expected, 1e-5)


@benchmark("stencil")
def jacobi(scale: int) -> Problem:
    nx, ny = 90 * math.isqrt(scale), 46 * math.isqrt(scale)
    out, u = zeros("f", nx * ny), reals(nx * ny)

    def expected(i: int) -> float:
        inside = 0 < i % nx < nx - 1 and 0 < i // nx < ny - 1
        return (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx]) / 4 if inside else 0

    launch = Launch((blocks(nx, 16), blocks(ny, 16)), (16, 16), [out, u, nx, ny])
    return Problem([launch], out, expected, 1e-6)


@benchmark("stencil")
def heat3d(scale: int) -> Problem:
    nx, ny, nz = 30 * math.isqrt(scale), 8 * math.isqrt(scale), 40
    out, u = zeros("f", nx * ny * nz), reals(nx * ny * nz)

    def expected(i: int) -> float:
        inside = 0 < i % nx < nx - 1 and 0 < i // nx % ny < ny - 1 and 0 < i // (nx * ny) < nz - 1
        return u[i] + sum(u[i - d] + u[i + d] - 2 * u[i] for d in (1, nx, nx * ny)) / 8 if inside else 0

    launch = Launch((blocks(nx, 32), blocks(ny, 4)), (32, 4), [out, u, nx, ny, nz, 0.125])
    return Problem([launch], out, expected, 1e-5)


@benchmark("stencil")
def blur(scale: int) -> Problem:
    width, height = 44 * math.isqrt(scale), 30 * math.isqrt(scale)
    out, image = zeros("B", width * height), integers(width * height, 8, "B")

    def taps(centre: int, size: int) -> list[tuple[int, int]]:
        return [(min(max(centre + d - 2, 0), size - 1), math.comb(4, d)) for d in range(5)]

    def expected(i: int) -> int:
        columns, rows = taps(i % width, width), taps(i // width, height)
        return int(sum(a * b * image[y * width + x] for x, a in columns for y, b in rows) / 256 + 0.5)

    launch = Launch((blocks(width, 16), blocks(height, 16)), (16, 16), [out, image, width, height])
    return Problem([launch], out, expected)


@benchmark("reduction")
def tree_sum(scale: int) -> Problem:
    n = 4000 * scale
    sums, data = zeros("f", blocks(n, 512)), reals(n)
    launch = Launch((len(sums),), (256,), [sums, data, n], shared_bytes=1024)
    return Problem([launch], sums, lambda i: sum(data[512 * i : 512 * (i + 1)]), 1e-4)


@benchmark("reduction")
def dot_product(scale: int) -> Problem:
    n, grid = 16000 * scale, 4 * scale
    sums, a, b = zeros("f", grid), reals(n), reals(n)

    def expected(block: int) -> float:
        return sum(dot(a[i : i + 256], b[i : i + 256]) for i in range(256 * block, n, 256 * grid))

    return Problem([Launch((grid,), (256,), [sums, a, b, n])], sums, expected, 1e-4)


@benchmark("reduction")
def histogram(scale: int) -> Problem:
    n = 16000 * scale
    bins, data = zeros("I", 256), integers(n, 8, "B")
    counts = Counter(data)
    return Problem([Launch((4 * scale,), (256,), [bins, data, n])], bins, lambda i: counts[i])


@benchmark("scan")
def tree_scan(scale: int) -> Problem:
    n = 1024 * scale
    out, data = zeros("i", n), integers(n, 10)
    return Problem([thread_each(n // 2, out, data)], out, lambda i: sum(data[i - i % 512 : i]))


@benchmark("scan")
def shuffle_scan(scale: int) -> Problem:
    n = 2000 * scale
    out, data = zeros("i", n), integers(n, 10)
    return Problem([thread_each(n, out, data, n)], out, lambda i: sum(data[i - i % 256 : i + 1]))


@benchmark("sort")
def bitonic_step(scale: int) -> Problem:
    log_n = 7 + scale.bit_length()
    values = reals(1 << log_n)
    steps = [(1 << j, 2 << k) for k in range(log_n) for j in range(k, -1, -1)]
    return Problem(
        [thread_each(len(values), values, j, k) for j, k in steps], values, sorted(values).__getitem__
    )


@benchmark("sort")
def block_sort(scale: int) -> Problem:
    keys = integers(512 * scale, 32, "I")
    return Problem(
        [thread_each(len(keys), keys)], keys, lambda i: sorted(keys[i & -256 : (i | 255) + 1])[i % 256]
    )

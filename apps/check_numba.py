"""The kinds of kernel that Numba's CUDA tutorial teaches."""

import math
from typing import Any

import numpy as np
from numba import cuda, float32

TILE = 8


def add(out: Any, left: Any, right: Any) -> None:
    index = cuda.grid(1)
    if index < out.size:
        out[index] = left[index] + math.sin(right[index])


def multiply(out: Any, left: Any, right: Any) -> None:
    left_tile = cuda.shared.array((TILE, TILE), float32)
    right_tile = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, left.shape[1], TILE):
        left_tile[y, x] = left[row, start + x]
        right_tile[y, x] = right[start + y, column]
        cuda.syncthreads()
        for step in range(TILE):
            total += left_tile[y, step] * right_tile[step, x]
        cuda.syncthreads()
    out[row, column] = total


def count(bins: Any, values: Any) -> None:
    for index in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, values[index], 1)


def rotate(values: Any) -> None:
    index = cuda.grid(1)
    neighbour = values[(index + 1) % values.size]
    cuda.cg.this_grid().sync()
    values[index] = neighbour


def run(kernel: Any, grid: Any, block: Any, *arrays: Any) -> Any:
    on_device = [cuda.to_device(array) for array in arrays]
    cuda.jit(kernel)[grid, block](*on_device)
    return on_device[0].copy_to_host()


random = np.random.default_rng(1)
a, b = random.random((2, 24, 24), np.float32)
values = random.integers(0, 10, 1000)
np.testing.assert_allclose(
    run(add, 5, 128, np.zeros(a.size), a.ravel(), b.ravel()), (a + np.sin(b)).ravel(), 1e-6
)
np.testing.assert_allclose(run(multiply, (3, 3), (TILE, TILE), np.zeros_like(a), a, b), a @ b, 1e-5)
np.testing.assert_array_equal(run(count, 2, 64, np.zeros(10, np.int32), values), np.bincount(values))
np.testing.assert_equal(cuda.reduce(lambda x, y: x + y)(values), values.sum())
np.testing.assert_array_equal(run(rotate, 4, 64, values[:256]), np.roll(values[:256], -1))
cuda.close()
print("5 results")

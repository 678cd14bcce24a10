"""The steps of PyCUDA's tutorial. It compiles each kernel with `nvcc --cubin`."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

SOURCE = """
__global__ void twice(float* values) { values[threadIdx.y * blockDim.x + threadIdx.x] *= 2; }
"""

original = np.random.default_rng(1).random((4, 4), np.float32)
twice = SourceModule(SOURCE).get_function("twice")

values = original.copy()
twice(driver.InOut(values), block=(4, 4, 1))
np.testing.assert_array_equal(values, 2 * original)

on_device = gpuarray.to_gpu(original)
twice.prepare("P")
twice.prepared_call((1, 1), (4, 4, 1), on_device.gpudata)
np.testing.assert_array_equal(on_device.get(), 2 * original)
np.testing.assert_array_equal((4 * on_device).get(), 8 * original)
np.testing.assert_allclose(gpuarray.sum(on_device).get(), 2 * original.sum(), 1e-6)
print("4 results")

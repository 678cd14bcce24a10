"""Searches the same flat index on the GPU and on the CPU."""

import sys

import faiss
import numpy as np

random = np.random.default_rng(1)
vectors = random.normal(size=(1000, 32)).astype(np.float32)
queries = random.normal(size=(20, 32)).astype(np.float32)
resources = faiss.StandardGpuResources()
# The defaults, of over a gigabyte, would come out of the host's memory under emulation.
resources.setTempMemory(32 << 20)
resources.setPinnedMemory(8 << 20)

worst = 0.0
for index in (faiss.IndexFlatL2(32), faiss.IndexFlatIP(32)):
    index.add(vectors)
    expected_distances, expected = index.search(queries, 10)
    distances, found = faiss.index_cpu_to_gpu(resources, 0, index).search(queries, 10)
    worst = max(worst, float(np.max(np.abs(distances / expected_distances - 1))))
    if not np.array_equal(found, expected) or not worst < 1e-4:
        sys.exit(f"{np.sum(found != expected)} neighbours differ, and distances by {worst:.0e}")
print(f"same neighbours, distances within {worst:.0e}")

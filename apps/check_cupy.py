"""Evaluates the same expressions with CuPy and with NumPy, each as `xp`."""

import sys
from typing import Any

import cupy
import cupyx.scipy.sparse
import numpy as np
import scipy.sparse

random = np.random.default_rng(1)
square = random.normal(size=(12, 12))
ARRAYS = {
    "a": random.normal(size=(20, 30)).astype(np.float32),
    "d": square,
    "z": square + 1j * random.normal(size=(12, 12)),
    "spd": square @ square.T + np.eye(12),
    "i": random.integers(0, 20, 700),
    "holes": np.where(square > 0.7, square, 0),
}
MOMENTS = "(lambda x: xp.stack([x.mean(), x.std()]))"
EXPRESSIONS = {
    "elementwise": [
        "a * 2 + a[0]",
        "xp.exp(a) * xp.sin(a)",
        "xp.log(xp.abs(z))",
        "xp.where(a > 0, a, 0)",
        "i // 3",
        "a.T.astype('float16')",
    ],
    "reductions": [
        "a.sum()",
        "a.max(axis=0)",
        "d.mean(axis=1)",
        "a.argmin()",
        "i.cumsum()",
        "xp.bincount(i)",
    ],
    "sorting": ["xp.sort(a.ravel())", "xp.sort(d, axis=1)", "xp.argsort(d.ravel())", "xp.unique(i)"],
    "indexing": [
        "a[i[:9], 3:20:2]",
        "a[a > 1]",
        "xp.nonzero(i)[0]",
        "xp.concatenate([d, d.T])",
        "(c := a.copy(), c.__setitem__(i[:5], 7))[0]",
    ],
    "matmul": ["a @ a.T", "d @ d[0]", "z @ z", "a.reshape(4, 10, 15) @ a.reshape(4, 15, 10)", "d[0] @ d[1]"],
    "fft": [
        "xp.fft.fft(z)",
        "xp.fft.ifft2(z)",
        "xp.fft.rfft(a)",
        "xp.fft.irfft(z, 23)",
        "xp.fft.rfftn(a.reshape(4, 10, 15))",
        "xp.fft.irfftn(z.reshape(4, 6, 6))",
        "xp.fft.fft(z, axis=0)",
    ],
    "random": [
        f"{MOMENTS}(xp.random.{call})"
        for call in (
            "uniform(1, 3, 20000)",
            "normal(4, 1, 20000)",
            "randint(5, 15, 20000) / 1",
            "default_rng(1).standard_exponential(20000)",
        )
    ],
    "linalg": [
        "xp.linalg.solve(d, d[0])",
        "xp.linalg.inv(z)",
        "xp.linalg.det(d)",
        "xp.linalg.cholesky(spd)",
        "xp.abs(xp.linalg.qr(d)[1])",
        "xp.linalg.eigh(spd)[0]",
        "xp.sort(xp.abs(xp.linalg.eigvals(d)))",
        "(lambda w, v: (v * w) @ xp.linalg.inv(v))(*xp.linalg.eig(d))",
        "xp.linalg.svd(d)[1]",
        "xp.linalg.norm(d)",
    ],
    "sparse": [
        "sparse.csr_matrix(holes) @ d[0]",
        "sparse.csr_matrix(holes) @ d",
        "sparse.csc_matrix(holes) @ d",
        "sparse.coo_matrix(holes) @ d[0]",
        "sparse.csr_matrix(holes).tocsc().indices",
        "sparse.csc_matrix(holes).tocoo().tocsr().toarray()",
    ],
}


def evaluate(expression: str, xp: Any, sparse: Any) -> Any:
    arrays = {name: xp.asarray(array) for name, array in ARRAYS.items()}
    return cupy.asnumpy(eval(expression, {"xp": xp, "sparse": sparse, **arrays}))


def fault(expression: str, is_sample: bool) -> str:
    expected = evaluate(expression, np, scipy.sparse)
    try:
        found = evaluate(expression, cupy, cupyx.scipy.sparse)
    except Exception as error:
        print(f"{expression}: {error!r}", file=sys.stderr)
        return type(error).__name__
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return "another shape or type"
    epsilon = np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
    tolerance = 0.05 if is_sample else min(200 * epsilon, 1e-3)
    return "" if np.abs(found - expected).max() <= tolerance * np.abs(expected).max() else "other values"


check = sys.argv[1]
np.random.seed(1)
if check == "random":
    cupy.random.seed(1)
faults = [f"`{each}`: {why}" for each in EXPRESSIONS[check] if (why := fault(each, check == "random"))]
if faults:
    sys.exit(f"{len(faults)} of {len(EXPRESSIONS[check])} fail. {'; '.join(faults)}")
print(f"{len(EXPRESSIONS[check])} expressions")

"""Trains the same classifier on the GPU and on the CPU."""

import sys

import numpy as np
import xgboost

random = np.random.default_rng(1)
# The two devices estimate quantiles differently. With fewer values than bins, they must grow the same trees.
features = np.round(4 * random.normal(size=(1500, 6)).astype(np.float32)) / 4
labels = features[:, 0] + features[:, 1] ** 2 - features[:, 2] + random.normal(0, 0.3, 1500) > 1


def predictions(device: str) -> list[float]:
    settings = {
        "device": device,
        "objective": "binary:logistic",
        "max_depth": 4,
        "max_bin": 64,
        "min_child_weight": 0,
        "nthread": 1,
    }
    model = xgboost.train(settings, xgboost.DMatrix(features[:1000], labels[:1000]), num_boost_round=4)
    return list(model.predict(xgboost.DMatrix(features[1000:])))


both = np.array([predictions("cuda"), predictions("cpu")])
on_gpu, on_cpu = np.mean((both > 0.5) == labels[1000:], axis=1)
finding = (
    f"accuracy {on_gpu:.3f}, CPU {on_cpu:.3f}; predictions within {np.max(np.abs(both[0] - both[1])):.0e}"
)
if not abs(on_gpu - on_cpu) <= 0.01:
    sys.exit(finding)
print(finding)

"""Trains the same classifier on the GPU and on the CPU."""

import sys

import numpy as np
import xgboost

random = np.random.default_rng(1)
features = random.normal(size=(1500, 6)).astype(np.float32)
labels = features[:, 0] + features[:, 1] ** 2 - features[:, 2] + random.normal(0, 0.3, 1500) > 1


def accuracy(device: str) -> float:
    settings = {"device": device, "objective": "binary:logistic", "max_depth": 4, "max_bin": 32, "nthread": 1}
    model = xgboost.train(settings, xgboost.DMatrix(features[:1000], labels[:1000]), num_boost_round=4)
    return float(np.mean((model.predict(xgboost.DMatrix(features[1000:])) > 0.5) == labels[1000:]))


on_gpu, on_cpu = accuracy("cuda"), accuracy("cpu")
finding = f"accuracy {on_gpu:.3f}, CPU {on_cpu:.3f}"
if abs(on_gpu - on_cpu) > 0.01:
    sys.exit(finding)
print(finding)

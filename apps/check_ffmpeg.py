"""Passes a few frames of a test pattern through CUDA filters, and through their namesakes on the CPU."""

import subprocess
import sys

import numpy as np

PATTERN = "testsrc2=size=128x96:rate=5:duration=1,format=yuv420p"
BADGE = "smptebars=size=32x32:rate=5:duration=1,format=yuv420p"
# The GPU's graph, the CPU's, and the largest difference in any sample. The deinterlacers are left out: their
# CUDA versions follow other formulas.
GRAPHS = [
    (f"{PATTERN},hwupload,scale_cuda=64:48:interp_algo=bilinear", f"{PATTERN},scale=64:48:flags=area", 1),
    (f"{PATTERN},hwupload,pad_cuda=160:128:8:16", f"{PATTERN},pad=160:128:8:16", 0),
    (f"{PATTERN},hwupload,thumbnail_cuda=5", f"{PATTERN},thumbnail=5", 0),
    (
        f"{PATTERN},hwupload[a];{BADGE},hwupload[b];[a][b]overlay_cuda=16:8",
        f"{PATTERN}[a];{BADGE}[b];[a][b]overlay=16:8",
        0,
    ),
]


def frames(graph: str, *options: str) -> np.ndarray:
    command = ["ffmpeg", "-loglevel", "error", *options, "-filter_complex", graph, "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.check_output(command), np.uint8).astype(int)


total = 0
for on_gpu, on_cpu, tolerance in GRAPHS:
    device = "-init_hw_device", "cuda=gpu", "-filter_hw_device", "gpu"
    found, expected = frames(f"{on_gpu},hwdownload,format=yuv420p", *device), frames(on_cpu)
    if found.size == 0 or found.size != expected.size or np.abs(found - expected).max() > tolerance:
        sys.exit(f"{on_gpu} differs from the CPU's result")
    total += found.size
print(f"{total:,} samples")

"""Reads the emulator's estimates of time."""

import json
import os
from ctypes import CDLL
from pathlib import Path
from typing import Any

Statistics = dict[str, Any]


def take_statistics(emulator: CDLL) -> Statistics:
    """What has run in this process since the last call."""
    emulator.transom_emulator_write_statistics()
    path = Path(os.environ["TRANSOM_STATS"])
    statistics: Statistics = json.loads(path.read_text())
    path.write_text("")
    return statistics


def figures_of(statistics: Statistics) -> Statistics:
    """Round trips are apart, since a single operation's is the benchmark's own."""
    kernels = statistics["kernels"] + statistics["runtime_kernels"]
    parts = {name: time / 1000 for name, time in statistics.get("estimated_nanoseconds", {}).items()}
    return {
        "wave_instructions": sum(
            row["estimate"]["wave_instructions"] for row in kernels if "estimate" in row
        ),
        "round_trip_microseconds": parts.pop("round_trips", 0),
        "estimated_microseconds": sum(parts.values()),
        "kernels": kernels,
    }


def take_figures(emulator: CDLL) -> Statistics:
    return figures_of(take_statistics(emulator))

"""Compares llama.cpp's CUDA build under Transom with its HIP build, and the built-in GEMM with rocBLAS.

The times are estimates, for full-size GPUs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import report
from estimates import Statistics, figures_of

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
BACKENDS = "usr/lib/x86_64-linux-gnu/ggml/backends0"
SIDES = {"native": f"/{BACKENDS}/libggml-hip.so", "translated": f"/opt/ggml-cuda/{BACKENDS}/libggml-cuda.so"}
PARTS = {"operations": "llama.cpp's operations", "model": "A whole model", "gemm": "GEMM"}
# What llama-bench is asked for, and the repetitions that make its kernels hot.
MODEL_RUNS = {
    "8 tokens, one at a time": (("-p", "0", "-n", "8"), 2),
    "A prompt of 128 tokens": (("-p", "128", "-n", "0"), 1),
}
RESULTS_VERSION = 1
# By case, then by side.
Rows = dict[str, dict[str, Statistics]]


def run_on(side: str, gpu: str, command: list[str], **variables: str) -> tuple[str, Statistics]:
    """Returns what the command printed, and the statistics that it left."""
    with tempfile.NamedTemporaryFile("r") as statistics:
        variables |= {
            "TRANSOM_EMULATE": gpu,
            "TRANSOM_PROFILE": "1",
            "TRANSOM_EMULATOR_SAMPLES_ONLY": "1",
            "TRANSOM_EMULATOR_CHECKS": "0",
            "TRANSOM_STATS": statistics.name,
            "PYTHONPATH": str(ROOT / "bench"),
        }
        if side == "native":
            variables["LD_PRELOAD"] = str(BUILD / "tests/libinstall-emulator.so")
        else:
            variables |= {
                "LD_LIBRARY_PATH": str(BUILD / "lib/transom"),
                "GGML_BACKEND_PATH": SIDES[side],
                "HIP_VISIBLE_DEVICES": "-1",
            }
        result = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            sys.exit(f"{side} on {gpu}: status {result.returncode}\n{result.stderr[-4000:]}")
        return result.stdout, json.loads(statistics.read() or "{}")


def measure_cases(side: str, gpu: str, part: str, pattern: str) -> dict[str, Statistics]:
    command = [
        sys.executable,
        "-B",
        "-m",
        "llm.worker",
        part,
        pattern,
        SIDES[side],
        str(BUILD / "lib/transom/libtransom-emulator.so"),
    ]
    output, _ = run_on(side, gpu, command, GGML_CUDA_DISABLE_GRAPHS="1")
    return dict(json.loads(line) for line in output.splitlines())


def measure_model(side: str, gpu: str, model: Path) -> dict[str, Statistics]:
    """One repetition is the difference between two runs."""
    rows = {}
    for name, (options, warm) in MODEL_RUNS.items():
        command = [
            "llama-bench",
            "-m",
            str(model),
            "-dev",
            "ROCm0" if side == "native" else "CUDA0",
            "-fa",
            "on",
            "-t",
            "1",
            "--no-warmup",
            *options,
        ]
        before, after = (
            figures_of(run_on(side, gpu, [*command, "-r", str(count)], TRANSOM_SPECIALISE="wait")[1])
            for count in (warm, warm + 1)
        )
        row = {key: after[key] - before[key] for key in after if key != "kernels"}
        row["estimated_microseconds"] += row["round_trip_microseconds"]
        rows[name] = row | {"kernels": after["kernels"]}
    return rows


def measure(gpu: str, part: str, options: argparse.Namespace) -> Rows:
    def on(side: str) -> dict[str, Statistics]:
        return (
            measure_model(side, gpu, options.model)
            if part == "model"
            else measure_cases(side, gpu, part, options.only)
        )

    with ThreadPoolExecutor() as pool:
        sides = dict(zip(SIDES, pool.map(on, SIDES), strict=True))
    return {case: {side: sides[side][case] for side in SIDES} for case in sides["native"]}


def ratio(row: dict[str, Statistics], key: str) -> float:
    return float(row["translated"][key] / row["native"][key])


def table(title: str, rows: Rows) -> str:
    keys = "estimated_microseconds", "wave_instructions"
    lines = [[title, "Native, estimated us", "Estimated time", "Instructions"]]
    lines += [
        [case, f"{row['native'][keys[0]]:.0f}", *(f"{ratio(row, key):.2f}" for key in keys)]
        for case, row in rows.items()
    ]
    for label, combine in ("Geometric mean", geometric_mean), ("Worst", max):
        lines.append(
            [label, "", *(f"{combine([ratio(row, key) for row in rows.values()]):.2f}" for key in keys)]
        )
    return report.markdown(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench llm", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="only these, of: " + ", ".join(PARTS))
    parser.add_argument("--emulate", metavar="GPUS", default="gfx90a,gfx1100", help="by default, %(default)s")
    parser.add_argument(
        "--only", metavar="PATTERN", default="", help="only the operations and GEMMs that match"
    )
    parser.add_argument(
        "--model",
        type=Path,
        default=ROOT / ".apps/llama/work/Q4_K_M.gguf",
        help="a GGUF file; by default, the SmolLM2 that `./dev apps llama` leaves",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    options.parts = options.parts or list(PARTS)
    if "model" in options.parts and not options.model.exists():
        parser.error(f"there is no {options.model}; run `./dev apps llama`, or give --model")
    return options


def main() -> None:
    options = parse_options()
    results: dict[str, dict[str, Rows]] = {gpu: {} for gpu in options.emulate.split(",")}
    for gpu, parts in results.items():
        for part in options.parts:
            if rows := measure(gpu, part, options):
                parts[part] = rows
                print(table(f"{PARTS[part]} on {gpu}", rows), flush=True)
    folder = BUILD / "bench"
    folder.mkdir(exist_ok=True)
    (folder / "llm.json").write_text(
        json.dumps({"version": RESULTS_VERSION, "gpus": results}, indent=1) + "\n"
    )
    bars = {
        gpu: {
            "translated": {
                case: ratio(row, "estimated_microseconds")
                for part, rows in parts.items()
                if part != "gemm"
                for case, row in rows.items()
            }
        }
        for gpu, parts in results.items()
    }
    (folder / "llm.svg").write_text(report.chart(bars, "llama.cpp: estimated time, relative to native HIP"))
    print(f"Ratios are to native. Wrote llm.json and llm.svg in {folder}")


if __name__ == "__main__":
    main()

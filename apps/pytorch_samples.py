"""Compares PyTorch's own operator samples on the GPU with its CPU, as its test_compare_cpu does.

Run it under `transom run`, with PyTorch's python. It adds a line of JSON for each operator to the results,
and leaves out those that are there, so it can go on after an interruption. Then it prints a summary.
"""

import argparse
import collections
import json
import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

# Those of test_compare_cpu, and for 16 bits, about four units of the last place.
TOLERANCES = {"float32": 1e-3, "backward": 1e-3, "float16": 4e-3, "bfloat16": 3e-2}
RESTART = 75  # The exit status that asks for a new process, after a sticky error.


def is_exempt(op: Any, dtype: torch.dtype) -> bool:
    """Whether PyTorch expects a real GPU to differ: the result is random, uninitialised or not unique."""
    marks = [
        mark for mark in (*op.skips, *op.decorators) if getattr(mark, "test_name", "") == "test_compare_cpu"
    ]
    return any(mark.is_active("TestCommon", "test_compare_cpu", "cuda", dtype, {}) for mark in marks)


def on_gpu(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().cuda().requires_grad_(value.requires_grad)
    return "cuda" if isinstance(value, str | torch.device) and str(value) == "cpu" else value


def floats_on_gpu(value: Any) -> Any:
    return on_gpu(value) if isinstance(value, torch.Tensor) and value.is_floating_point() else value


def evaluate(op: Any, sample: Any, arguments: Any, backward: bool) -> list[Any]:
    first, rest, options = arguments
    results = tree_leaves(sample.output_process_fn_grad(op(first, *rest, **options)))
    if not backward:
        return list(results)
    inputs = [each for each in tree_leaves(arguments) if getattr(each, "requires_grad", False)]
    outputs = [each for each in results if getattr(each, "requires_grad", False)]
    seeded = torch.Generator().manual_seed(0)
    weights = [torch.randn(each.shape, generator=seeded).to(each.device, each.dtype) for each in outputs]
    return list(torch.autograd.grad(outputs, inputs, weights, allow_unused=True)) if outputs else []


def outcomes(op: Any, mode: str, dtype: torch.dtype) -> Iterator[str]:
    torch.manual_seed(0)
    for sample in op.sample_inputs("cpu", dtype, requires_grad=mode == "backward"):
        arguments = (sample.input, sample.args, sample.kwargs)
        moved = tree_map(on_gpu, arguments)
        # Some operators want their indices or lengths on the CPU.
        kept = tree_map(floats_on_gpu, arguments)
        try:
            expected = evaluate(op, sample, arguments, mode == "backward")
        except Exception:
            yield "the CPU refuses"
            continue
        try:
            try:
                found = evaluate(op, sample, moved, mode == "backward")
            except RuntimeError as error:
                if "cpu" not in str(error).lower():
                    raise
                found = evaluate(op, sample, kept, mode == "backward")
            limit = TOLERANCES[mode]
            torch.testing.assert_close(
                found, expected, atol=limit, rtol=limit, equal_nan=True, check_device=False
            )
            yield "agrees"
        except Exception as error:
            yield (
                "differs"
                if isinstance(error, AssertionError)
                else str(error).strip().partition("\n")[0][:160]
            )


def run(results: Path, mode: str, share: slice, names: list[str]) -> None:
    dtype = getattr(torch, mode, torch.float32)
    done = {(row["mode"], row["name"]) for row in read(results)}
    for op in op_db[share]:
        supported = op.supported_backward_dtypes if mode == "backward" else op.supported_dtypes
        if (mode, op.full_name) in done or (names and op.full_name not in names):
            continue
        if dtype not in supported("cpu") & supported("cuda"):
            continue
        start = time.process_time() + os.times().children_user
        counts = {"exempt": 1} if is_exempt(op, dtype) else collections.Counter(outcomes(op, mode, dtype))
        seconds = round(time.process_time() + os.times().children_user - start, 1)
        with results.open("a") as file:
            print(
                json.dumps({"mode": mode, "name": op.full_name, "counts": counts, "seconds": seconds}),
                file=file,
            )
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            os._exit(RESTART)


def read(results: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in results.read_text().splitlines()] if results.exists() else []


def summarise(results: Path) -> None:
    for mode in TOLERANCES:
        rows = [row for row in read(results) if row["mode"] == mode]
        totals = sum((collections.Counter(row["counts"]) for row in rows), collections.Counter[str]())
        exempt, refused = totals.pop("exempt", 0), totals.pop("the CPU refuses", 0)
        print(
            f"{mode}: {totals['agrees']:,} of {totals.total():,} samples",
            f"of {len(rows) - exempt} operators agree;",
            f"PyTorch exempts {exempt} operators, and its CPU refuses {refused} samples",
        )
        for row in rows:
            for outcome, count in row["counts"].items():
                if outcome not in ("agrees", "exempt", "the CPU refuses"):
                    print(f"  {row['name']}: {count}, {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("names", nargs="*", help="of operators; default all")
    parser.add_argument("--mode", choices=TOLERANCES, action="append", default=[])
    parser.add_argument("--every", type=int, default=1, help="take one operator in so many")
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for mode in options.mode:
        run(options.results, mode, slice(options.first, None, options.every), options.names)
    summarise(options.results)


if __name__ == "__main__":
    main()

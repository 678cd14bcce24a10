"""Runs the API's tests with probes.cpp in front of the libraries, and judges what it saw.

Every implemented function must have been called, and have succeeded. Just before such a call it is made with
one bad argument at a time, which must give a code that the toolkit's headers document. Those often leave out
the code for the very fault, so that one is accepted too.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from declarations import (
    INVALID_CONTEXT,
    INVALID_DEVICE,
    INVALID_DIRECTION,
    INVALID_FUNCTION,
    INVALID_HANDLE,
    INVALID_VALUE,
    RUNTIME_TYPES,
    functions,
    read_api,
)

HEADERS, TRANSOM, PROBES = map(Path, sys.argv[1:4])
PROGRAMS = sys.argv[4:]  # Each as GPUS:PATH. Those after "--unprobed" use an older runtime's signatures.
# The second is of the kind that Transom gives out, but names nothing.
BAD_HANDLES = 0x12340, (1 << 56) + (1 << 40)
NO_DEVICE, NO_FLAG, NO_ENUMERATOR = 99, 1 << 30, 0x7FFFFFF0
HANDLES = {
    *RUNTIME_TYPES.values(),
    "CUcontext",
    "CUmodule",
    "CUfunction",
    "CUtexref",
    "CUsurfref",
    "CUlinkState",
    "CUgreenCtx",
}
# Pointers that may be null although they come first, and the two exceptions in docs/api.md.
ACCEPTED = set((Path(__file__).parent / "accepted_arguments.txt").read_text().split())
TYPES = (HEADERS / "cuda.h").read_text() + (HEADERS / "driver_types.h").read_text()
ENUMERATIONS = {
    name.removesuffix("_enum") for name in re.findall(r"\benum (?:__device_builtin__ )?(\w+)", TYPES)
}


def faults(function):
    """Yields a parameter's position, a bad value for it, and the obvious code."""
    for position, (kind, name) in enumerate(function.parameters):
        # After one of these, a parameter's position no longer says where its argument is.
        if re.fullmatch(r"float|dim3|\w+(Extent|Ptr|[lL]ocation|Handle_t)|CUipc\w+Handle", kind):
            return
        if f"{function.row.function}:{name}" in ACCEPTED:
            continue
        if kind in HANDLES:
            code = INVALID_CONTEXT if kind == "CUcontext" else INVALID_HANDLE
            yield from ((position, value, code) for value in BAD_HANDLES)
        elif kind == "CUdevice" or (kind == "int" and re.fullmatch(r"\w*[dD]evice|ordinal", name)):
            yield position, NO_DEVICE, INVALID_DEVICE
        elif kind in ENUMERATIONS:
            yield position, NO_ENUMERATOR, INVALID_DIRECTION if kind == "cudaMemcpyKind" else INVALID_VALUE
        elif name.lower() == "flags" and not kind.endswith("*"):
            yield position, NO_FLAG, INVALID_VALUE
        elif kind.endswith("*") and position == 0:
            yield position, 0, INVALID_FUNCTION if name == "func" else INVALID_VALUE


def reported_successes(report):
    """The report also has the calls that go round the probes, through dlsym or from a static runtime."""
    counts = Counter({call["name"]: call["count"] for call in report["calls"]})
    for failure in report["failures"]:
        counts[failure["function"]] -= failure["count"]
    return set(+counts)


def observe(plan):
    """Returns the symbols that succeeded, and the codes that each probe got."""
    with tempfile.TemporaryDirectory() as folder:
        plan_file, log, report = (Path(folder, name) for name in ("plan", "log", "report"))
        succeeded = set()
        plan_file.write_text("".join(f"{symbol} {position} {value}\n" for symbol, position, value in plan))
        probes = PROBES
        for each in PROGRAMS:
            if each == "--unprobed":
                probes = ""
                continue
            gpus, program = each.split(":", 1)
            # Some tests notice the probes, as in the log of errors. They have runs of their own to pass.
            launcher = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$1"', probes, program]
            environment = os.environ | {"PROBE_PLAN": str(plan_file), "PROBE_LOG": str(log)}
            run = subprocess.run(
                [TRANSOM, "run", "--emulate", gpus, "--log", "off", "--report", report, "--", *launcher],
                env=environment,
                capture_output=True,
                text=True,
            )
            assert run.returncode >= 0, f"{program} crashed: {run.stdout[-2000:]}"
            succeeded |= reported_successes(json.loads(report.read_text()))
        lines = [line.split() for line in log.read_text().splitlines()]
    codes = [((line[0], int(line[1]), int(line[2])), int(line[3])) for line in lines if len(line) == 4]
    return succeeded | {line[0] for line in lines}, codes


def main():
    declared = [*functions(HEADERS, "driver"), *functions(HEADERS, "runtime")]
    plan = {
        (each.row.symbol, position, value): (each, obvious)
        for each in declared
        for position, value, obvious in faults(each)
    }
    succeeded, codes = observe(plan)
    problems = set()
    for (symbol, position, value), code in codes:
        function, obvious = plan[symbol, position, value]
        if code not in function.documented - {0} | {INVALID_VALUE, obvious}:
            problems.add(f"{symbol} gave {code} for {function.parameters[position][1]} = {value:#x}")
    rows = [row for table in ("driver", "runtime", "nvml") for row in read_api(table)]
    tested = {row.function for row in rows if {row.symbol, row.function} & succeeded}
    implemented = {row.function for row in rows if not row.gap and not row.symbol.startswith("__")}
    problems |= {f"no test makes a call of {function} that succeeds" for function in implemented - tested}
    print(*sorted(problems), sep="\n")
    print(
        f"{len(implemented & tested)} functions; {len(dict(codes))} of {len(plan)} bad arguments were tried"
    )
    return bool(problems) or not codes


sys.exit(main())

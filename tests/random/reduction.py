"""Shrinks a failing random program."""

import re
from collections.abc import Callable

# Without any of these a program still builds, ends, and has no undefined behaviour or races.
REMOVABLE = re.compile(r"\s*((hash|v\d+|[abc]) \^?= |if .*[;}]$|atomic|(own|slot|local\d+|\(.*)\[.*\] = )")
# A loop that has no condition needs its jump, and one that has no braces its body.
NEEDED = re.compile(r"\s*(if \(i\d+ > 2|hash = mix\(hash, u64\(tile)")


def reduced(lines: list[str], still_fails: Callable[[list[str]], bool]) -> list[str]:
    """Tries to remove ever shorter runs of statements."""
    kept = dict(enumerate(lines))
    candidates = [n for n, line in kept.items() if REMOVABLE.match(line) and not NEEDED.match(line)]
    length = len(candidates)
    while length > 1:
        length = (length + 2) // 3
        for start in range(0, len(candidates), length):
            run = candidates[start : start + length]
            shorter = {n: line for n, line in kept.items() if n not in run}
            if still_fails(list(shorter.values())):
                kept = shorter
        candidates = [n for n in candidates if n in kept]
    return list(kept.values())

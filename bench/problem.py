"""What a benchmark is: launches of one kernel, and what the host expects of them."""

import ctypes
import functools
import random
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

Buffer: TypeAlias = "array[Any]"
# A plain int has 32 bits, and a plain float is single precision.
Argument: TypeAlias = "Buffer | int | float | ctypes.c_double | ctypes.c_uint64"

MAX_CHECKED = 20_000


@dataclass
class Launch:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: list[Argument]
    shared_bytes: int = 0


def buffers_of(launches: list[Launch]) -> list[Buffer]:
    found = {id(a): a for launch in launches for a in launch.arguments if isinstance(a, array)}
    return list(found.values())


@dataclass
class Problem:
    launches: list[Launch]
    output: Buffer
    expected: Callable[[int], float]  # Of each element of the output.
    tolerance: float = 0  # Absolute, or relative for values above 1.

    @functools.cached_property
    def reference(self) -> dict[int, float]:
        """Every element, or a sample of the large outputs that a real GPU is timed on."""
        places = range(len(self.output))
        return {i: self.expected(i) for i in random.Random(0).sample(places, min(len(places), MAX_CHECKED))}

    def first_error(self, results: list[bytes]) -> str | None:
        """Takes the final contents of the buffers, in the order of `buffers_of`."""
        position = [id(buffer) for buffer in buffers_of(self.launches)].index(id(self.output))
        values = array(self.output.typecode, results[position])
        for index, wanted in self.reference.items():
            if not abs(values[index] - wanted) <= self.tolerance * max(1, abs(wanted)):
                return f"element {index} is {values[index]}, but should be {wanted}"
        return None


@dataclass
class Benchmark:
    kind: str
    make: Callable[[int], Problem]  # Takes the scale, a square, to which the work is about proportional.


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(kind: str) -> Callable[[Callable[[int], Problem]], None]:
    """Registers a function under its name, which is also that of its kernel and of its file in kernels/."""

    def register(make: Callable[[int], Problem]) -> None:
        BENCHMARKS[make.__name__] = Benchmark(kind, make)

    return register


def make_problem(name: str, scale: int) -> Problem:
    random.seed(name)
    return BENCHMARKS[name].make(scale)


def zeros(typecode: str, count: int) -> Buffer:
    return array(typecode, [0]) * count


def repeated(typecode: str, count: int, value: Callable[[], Any]) -> Buffer:
    """Large inputs repeat, with a prime period, because Python would take minutes to draw them."""
    period = array(typecode, [value() for _ in range(min(count, 65_521))])
    return (period * blocks(count, len(period)))[:count]


def reals(count: int, low: float = -1, high: float = 1, typecode: str = "f") -> Buffer:
    return repeated(typecode, count, lambda: low + (high - low) * random.random())


def integers(count: int, bits: int, typecode: str = "i") -> Buffer:
    return repeated(typecode, count, lambda: random.getrandbits(bits))


def blocks(count: int, size: int) -> int:
    return -(-count // size)


def thread_each(count: int, *arguments: Argument, block: int = 256) -> Launch:
    return Launch((blocks(count, block),), (block,), list(arguments))


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))

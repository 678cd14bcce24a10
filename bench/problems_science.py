"""N-body, molecular dynamics, Monte Carlo and FFT."""

import cmath
import ctypes
import math
import random
from array import array

from problem import Launch, Problem, benchmark, reals, thread_each, zeros


@benchmark("n-body")
def nbody(scale: int) -> Problem:
    n = 128 * math.isqrt(scale)
    out, bodies = zeros("f", 4 * n), reals(4 * n, 0, 1)
    places = [bodies[4 * j : 4 * j + 3].tolist() for j in range(n)]

    def expected(index: int) -> float:
        own, axis = places[index // 4], index % 4
        if axis == 3:
            return 0
        pulls = (
            mass * (other[axis] - own[axis]) / (math.dist(own, other) ** 2 + 0.01) ** 1.5
            for other, mass in zip(places, bodies[3::4], strict=True)
        )
        return float(sum(pulls))

    return Problem([thread_each(n, out, bodies, n, 0.01, block=128)], out, expected, 1e-3)


@benchmark("molecular dynamics")
def lennard_jones(scale: int) -> Problem:
    side = round((200 * scale) ** (1 / 3))
    n, box, cutoff_squared = side**3, 1.125 * side, 3.2
    cells = [(x, y, z) for x in range(side) for y in range(side) for z in range(side)]
    # The jitter leaves no pair near enough to the cut-off for rounding to matter.
    positions = array("f", (1.125 * c + random.uniform(-0.03, 0.03) for cell in cells for c in cell))
    steps = [(x, y, z) for x in (-1, 0, 1) for y in (-1, 0, 1) for z in (-1, 0, 1) if x or y or z]
    neighbours = array(
        "i",
        (
            ((x + a) % side * side + (y + b) % side) * side + (z + c) % side
            for a, b, c in steps
            for x, y, z in cells
        ),
    )
    forces = zeros("f", 3 * n)

    def expected(index: int) -> float:
        i, total = index // 3, 0.0
        for j in neighbours[i::n]:
            apart = [math.remainder(positions[3 * i + a] - positions[3 * j + a], box) for a in range(3)]
            r2 = math.hypot(*apart) ** 2
            total += apart[index % 3] * (48 / r2**7 - 24 / r2**4) if r2 < cutoff_squared else 0
        return total

    launch = thread_each(n, forces, positions, neighbours, n, len(steps), box, cutoff_squared, block=128)
    return Problem([launch], forces, expected, 5e-3)


@benchmark("molecular dynamics")
def yukawa(scale: int) -> Problem:
    n = 500 * math.isqrt(scale)
    out, atoms = zeros("d", n), reals(4 * n, typecode="d")
    places = [atoms[4 * j : 4 * j + 3].tolist() for j in range(n)]

    def expected(i: int) -> float:
        pairs = ((atoms[4 * j + 3], math.dist(places[i], places[j])) for j in range(n) if j != i)
        return float(sum(charge * math.exp(-1.5 * r) / r for charge, r in pairs))

    return Problem([thread_each(n, out, atoms, n, ctypes.c_double(1.5), block=128)], out, expected, 1e-11)


# Each launch has another seed, as it would in use.
SEEDS = (11, 222, 3333)


@benchmark("Monte Carlo")
def asian_option(scale: int) -> Problem:
    paths, steps = 128 * scale, 30
    out = zeros("f", paths)

    def expected(path: int) -> float:
        state, uniforms = (path + SEEDS[-1]) * 2654435761 % 2**32 | 1, []
        for _ in range(2 * steps):
            state ^= state << 13 & 0xFFFFFFFF
            state ^= state >> 17
            state ^= state << 5 & 0xFFFFFFFF
            uniforms.append(((state >> 8) + 1) / 2**24)
        price, total = 100.0, 0.0
        for u, v in zip(uniforms[::2], uniforms[1::2], strict=True):
            price *= math.exp(0.001 + 0.02 * math.sqrt(-2 * math.log(u)) * math.cos(2 * math.pi * v))
            total += price
        return max(total / steps - 95, 0)

    launches = [thread_each(paths, out, paths, steps, s, 100.0, 95.0, 0.001, 0.02, block=128) for s in SEEDS]
    return Problem(launches, out, expected, 1e-3)


@benchmark("Monte Carlo")
def estimate_pi(scale: int) -> Problem:
    threads, samples = 128 * scale, 100
    hits = zeros("I", threads)

    def expected(thread: int) -> int:
        state, inside = (thread + 1) * 0x9E3779B97F4A7C15 + SEEDS[-1], 0
        for _ in range(samples):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            inside += (state >> 53) ** 2 + (state >> 42 & 2047) ** 2 < 2048**2
        return inside

    return Problem([thread_each(threads, hits, samples, seed, block=128) for seed in SEEDS], hits, expected)


@benchmark("FFT")
def fft(scale: int) -> Problem:
    log_n, n, batch = 8, 256, scale
    out, data = zeros("f", 2 * n * batch), reals(2 * n * batch)
    roots = [cmath.exp(-2j * math.pi * k / n) for k in range(n)]

    def expected(index: int) -> float:
        first, k = index - index % (2 * n), index // 2 % n
        total = sum(
            (complex(*data[first + 2 * j : first + 2 * j + 2]) * roots[j * k % n] for j in range(n)), 0j
        )
        return total.imag if index % 2 else total.real

    return Problem([Launch((batch,), (n // 2,), [out, data, log_n])], out, expected, 1e-4)

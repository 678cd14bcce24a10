"""Sparse matrices, graphs and hashing."""

import hashlib
import itertools
import random
import struct
from array import array
from collections import Counter

from problem import Buffer, Launch, Problem, benchmark, reals, repeated, thread_each, zeros


def sparse_rows(rows: int, shortest: int, longest: int) -> tuple[Buffer, Buffer]:
    """Where each row starts, and the column of each entry."""
    lengths = repeated("i", rows, lambda: random.randint(shortest, longest))
    starts = array("i", itertools.accumulate(lengths, initial=0))
    return starts, repeated("i", starts[-1], lambda: int(random.random() * rows))


def sparse_product(
    rows: int, lengths: tuple[int, int], typecode: str, threads: int, tolerance: float
) -> Problem:
    starts, columns = sparse_rows(rows, *lengths)
    values, x, y = (
        reals(len(columns), typecode=typecode),
        reals(rows, typecode=typecode),
        zeros(typecode, rows),
    )

    def expected(row: int) -> float:
        return float(sum(values[j] * x[columns[j]] for j in range(starts[row], starts[row + 1])))

    return Problem([thread_each(threads, rows, starts, columns, values, x, y)], y, expected, tolerance)


@benchmark("sparse")
def spmv_csr(scale: int) -> Problem:
    return sparse_product(1000 * scale, (3, 27), "f", 1000 * scale, 1e-5)


@benchmark("sparse")
def spmv_warp(scale: int) -> Problem:
    return sparse_product(60 * scale, (40, 400), "d", 32 * 60 * scale, 1e-12)


@benchmark("graph")
def bfs(scale: int) -> Problem:
    n, depth = 500 * scale, 6
    starts, sources = sparse_rows(n, 1, 12)
    levels, changed = array("i", [0 if v % 500 == 0 else -1 for v in range(n)]), zeros("i", 1)
    found = levels.tolist()
    for level in range(depth):
        for v in range(n):
            if found[v] < 0 and any(found[u] == level for u in sources[starts[v] : starts[v + 1]]):
                found[v] = level + 1
    launches = [thread_each(n, n, starts, sources, levels, level, changed) for level in range(depth)]
    return Problem(launches, levels, found.__getitem__)


@benchmark("graph")
def pagerank(scale: int) -> Problem:
    n = 1000 * scale
    starts, sources = sparse_rows(n, 1, 24)
    counts = Counter(sources)
    degrees, rank, out = array("i", (counts[v] for v in range(n))), reals(n, 0, 2), zeros("f", n)

    def expected(v: int) -> float:
        return float(0.15 / n + 0.85 * sum(rank[u] / degrees[u] for u in sources[starts[v] : starts[v + 1]]))

    launch = Launch((2 * scale,), (256,), [n, starts, sources, degrees, rank, out, 0.85])
    return Problem([launch], out, expected, 1e-5)


@benchmark("hashing")
def sha256(scale: int) -> Problem:
    n = 256 * scale
    messages = [random.randbytes(32) for _ in range(n)]
    padding = b"\x80" + (8 * 32).to_bytes(31, "big")
    words, digests = array("I", b"".join(message + padding for message in messages)), zeros("I", 8 * n)
    words.byteswap()

    def expected(i: int) -> int:
        return int(struct.unpack(">8I", hashlib.sha256(messages[i // 8]).digest())[i % 8])

    return Problem([thread_each(n, digests, words, n)], digests, expected)


@benchmark("hashing")
def hash_lookup(scale: int) -> Problem:
    n, capacity = 1000 * scale, 1201 * scale
    keys = array("Q", (random.getrandbits(64) | 1 for _ in range(n)))
    table, slots = zeros("Q", capacity), zeros("i", n)
    places = {}
    for key in keys[::2]:
        mixed = key
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53, 1):
            mixed = (mixed ^ mixed >> 33) * factor % 2**64
        slot = mixed % capacity
        while table[slot]:
            slot = (slot + 1) % capacity
        table[slot], places[key] = key, slot
    return Problem(
        [thread_each(n, slots, keys, n, table, capacity)], slots, lambda i: places.get(keys[i], -1)
    )

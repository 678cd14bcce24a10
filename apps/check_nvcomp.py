"""Calls nvCOMP's batched C interface on real files: three of Python's own sources."""

import ctypes
import subprocess
import sys
import sysconfig
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

FORMATS = {"gzip": "Gzip", "lz4": "LZ4", "snappy": "Snappy", "zstd": "Zstd"}
PATHS = [Path(sysconfig.get_path("stdlib"), name) for name in ("bisect.py", "heapq.py", "shlex.py")]

runtime = ctypes.CDLL("libcudart.so.13")
nvcomp = ctypes.CDLL(f"{sys.prefix}/lib/libnvcomp.so.5")
count = c_size_t(len(PATHS))


class DefaultOptions(ctypes.Structure):
    """Every format's options are 64 bytes, and zero by default."""

    _fields_ = [("bytes", ctypes.c_char * 64)]


def call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    if status := library[name](*arguments):
        sys.exit(f"{name} returned {status}")


def batched(name: str, *arguments: object) -> None:
    call(nvcomp, f"nvcompBatched{FORMATS[sys.argv[1]]}{name}", *arguments)


def upload(data: bytes) -> c_void_p:
    address = c_void_p()
    call(runtime, "cudaMalloc", byref(address), c_size_t(max(len(data), 1)))
    call(runtime, "cudaMemcpy", address, data, c_size_t(len(data)), 1)
    return address


def download(address: c_void_p, size: int) -> bytes:
    data = ctypes.create_string_buffer(size)
    call(runtime, "cudaMemcpy", data, address, c_size_t(size), 2)
    return data.raw


class Batch:
    def __init__(self, chunks: list[bytes]) -> None:
        self.buffers = [upload(chunk) for chunk in chunks]
        self.pointers = upload(b"".join(map(bytes, self.buffers)))
        self.sizes = upload(b"".join(bytes(c_size_t(len(chunk))) for chunk in chunks))

    def read(self) -> list[bytes]:
        sizes = memoryview(download(self.sizes, 8 * count.value)).cast("Q")
        return list(map(download, self.buffers, sizes))


def workspace(direction: str, originals: list[bytes]) -> tuple[c_void_p, c_size_t]:
    size, largest, total = c_size_t(), c_size_t(max(map(len, originals))), c_size_t(sum(map(len, originals)))
    batched(f"{direction}GetTempSizeAsync", count, largest, DefaultOptions(), byref(size), total)
    return upload(bytes(size.value)), size


def run(name: str, *arguments: object) -> None:
    statuses = upload(bytes(4 * count.value))
    batched(name, *arguments, DefaultOptions(), statuses, None)
    if any(codes := download(statuses, 4 * count.value)):
        sys.exit(f"{name} gave the statuses {list(codes[::4])}")


def compress(originals: list[bytes]) -> list[bytes]:
    largest, bound = c_size_t(max(map(len, originals))), c_size_t()
    batched("CompressGetMaxOutputChunkSize", largest, DefaultOptions(), byref(bound))
    source, target = Batch(originals), Batch([bytes(bound.value)] * count.value)
    inputs = source.pointers, source.sizes, largest, count
    run("CompressAsync", *inputs, *workspace("Compress", originals), target.pointers, target.sizes)
    return target.read()


def decompress(chunks: list[bytes], originals: list[bytes]) -> list[bytes]:
    blanks = [bytes(len(original)) for original in originals]
    source, room, target = Batch(chunks), Batch(blanks), Batch(blanks)
    inputs = source.pointers, source.sizes, room.sizes, target.sizes, count
    run("DecompressAsync", *inputs, *workspace("Decompress", originals), target.pointers)
    return target.read()


def main() -> None:
    originals = [path.read_bytes() for path in PATHS]
    if sys.argv[1] == "gzip":
        chunks = [subprocess.check_output(["gzip", "--stdout", path]) for path in PATHS]
    else:
        chunks = compress(originals)
    small, large = sum(map(len, chunks)), sum(map(len, originals))
    if small >= large or decompress(chunks, originals) != originals:
        sys.exit(f"the {large:,} bytes did not come back from {small:,}")
    print(f"{large:,} bytes from {small:,}")


main()

"""Adds to the fuzzers' seeds: the image tests' files, archives of each kind, and the tests' own PTX."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

from tests.cli import archives

images, seeds = map(Path, sys.argv[1:])
for reader in ("fatbin", "archive", "ptx"):
    (seeds / reader).mkdir(exist_ok=True)
for file in images.glob("*.fatbin"):
    shutil.copy(file, seeds / "fatbin")
shutil.copy(images / "lineinfo.cubin", seeds / "elf")

small = {"a/k.ptx": b".version 7.0", "a/libcudnn.so.9": b"x"}
linked = {**small, "b": "a", "a/up": "../b/k.ptx"}
hiding = {"a/.wh.k.ptx": b"", "b/.wh..wh..opq": b""}
made = {
    **{f"tar.{kind}": archives.tar(linked, kind) for kind in ("", "gz", "bz2", "xz")},
    "whl": archives.wheel({**small, "lib.so": (seeds / "elf/library.so").read_bytes()}),
    "zip": archives.wheel({"inner.zip": archives.wheel(small)}, zipfile.ZIP_STORED),
    "conda": archives.conda(linked),
    "docker": archives.docker_image(linked, hiding),
    "oci": archives.tar(archives.oci_layout(linked, hiding)),
}
for name, content in made.items():
    (seeds / "archive" / name).write_bytes(content)

header = ".version 8.0\n.target sm_80\n.address_size 64\n"
for source in Path("tests/ptx-jit").glob("*.cpp"):
    for index, ptx in enumerate(re.findall(r'R"\((.*?)\)"', source.read_text(), re.DOTALL)):
        whole = ptx if re.search(r"\.entry|\.func", ptx) else f".entry k() {{\n{ptx}\n}}"
        (seeds / "ptx" / f"{source.stem}{index}").write_text(header + whole)

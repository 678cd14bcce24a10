"""Gathers the licences of the toolchain's packages whose code an installed tree contains."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

# These are compiled or linked into Transom's own files.
BUILT_IN = {"cli11", "fmt", "llvmdev", "lz4-c-static", "nlohmann_json", "spdlog", "xxhash", "zstd-static"}
HEADING = """\
Transom contains code from these conda-forge packages, each under its own licence. The folder named after a
package has the licence's text, and under recipe/ the place of its source code and how it was built.
"""


Package = dict[str, Any]


def cached(package: Package, part: str) -> Path:
    """conda leaves a package's licence and recipe in its cache."""
    return Path(package["extracted_package_dir"]) / "info" / part


def licence_texts(package: Package, packages: dict[str, Package], toolchain: Path) -> list[Path]:
    folders = [cached(package, "licenses")]
    # GCC's libraries come with their exception to the GPL, but not with the GPL, which its linker has.
    if "GCC-exception" in package["license"]:
        folders = [toolchain / "share/licenses/gcc-libs", cached(packages["ld_impl_linux-64"], "licenses")]
    return folders if all(folder.is_dir() for folder in folders) else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("toolchain", "bundled", "output"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    unclaimed = {f"lib/{file.name}" for file in options.bundled.iterdir()}
    shutil.rmtree(options.output, ignore_errors=True)
    options.output.mkdir(parents=True)
    rows, without_text = [], []
    records = (json.loads(file.read_text()) for file in sorted(options.toolchain.glob("conda-meta/*.json")))
    packages = {record["name"]: record for record in records}
    for name, package in packages.items():
        if name not in BUILT_IN and unclaimed.isdisjoint(package["files"]):
            continue
        if "NVIDIA" in package["license"]:
            sys.exit(f"{name} is NVIDIA's, and must not be installed with Transom")
        unclaimed.difference_update(package["files"])
        rows.append(f"{name} {package['version']} {package['build']}: {package['license']}\n")
        texts = licence_texts(package, packages, options.toolchain)
        if not texts:
            without_text.append(name)
        for folder in texts:
            shutil.copytree(folder, options.output / name, dirs_exist_ok=True)
        if (recipe := cached(package, "recipe")).is_dir():
            shutil.copytree(recipe, options.output / name / "recipe")
    (options.output / "README").write_text(HEADING + "\n" + "".join(rows))
    for path in options.output.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)

    if problems := without_text + sorted(unclaimed):
        print(f"conda's package cache has no licence text for {', '.join(problems)}", file=sys.stderr)
        if "PACKAGE_REQUIRES_LICENCES" in os.environ:
            sys.exit("Remove .toolchain, so that ./dev downloads its packages again.")


if __name__ == "__main__":
    main()

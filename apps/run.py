"""Installs prebuilt applications, runs their checks under Transom, and updates docs/applications.md.

An application is NAME.toml, which lists its packages and checks, and check_NAME.py, which runs one check.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import table
import tomllib

FOLDER = Path(__file__).resolve().parent
GPUS = ("gfx1100", "gfx942")


@dataclass
class Application:
    name: str
    title: str
    checks: dict[str, str]  # The argument of the script, and what it checks.
    packages: list[str] = field(default_factory=list)
    wheels: list[str] = field(default_factory=list)  # From PyPI, afterwards.
    installed_with: str = ""  # Another application, whose packages include this one's.
    gpus: int = 1
    without_dependencies: list[str] = field(default_factory=list)  # Packages that go in afterwards.
    prepare: bool = False  # Whether to run the script with "prepare" first, without Transom.
    kernels: str = ""  # A pattern that the name of one launched kernel must contain.
    environment: dict[str, str] = field(default_factory=dict)


def read_applications() -> dict[str, Application]:
    paths = sorted(FOLDER.glob("*.toml"))
    return {path.stem: Application(path.stem, **tomllib.loads(path.read_text())) for path in paths}


class Installation:
    """An application's packages, and the folder in which it runs."""

    def __init__(self, application: Application, host: Application, options: argparse.Namespace) -> None:
        self.application = application
        self.host = host
        self.options = options
        self.prefix = options.folder / host.name / "packages"
        self.work = options.folder / application.name / "work"
        self.script = [self.prefix / "bin/python", "-B", FOLDER / f"check_{application.name}.py"]
        self.environment = os.environ | application.environment
        self.environment["PATH"] = f"{self.prefix}/bin:{os.environ['PATH']}"
        self.environment["CONDA_PREFIX"] = str(self.prefix)
        self.environment.setdefault("TRANSOM_CACHE_DIR", str(options.folder / "cache"))

    def conda(self, command: str, *arguments: str) -> None:
        # The solver offers CUDA builds only where it believes that there is a driver.
        environment = os.environ | {"CONDA_OVERRIDE_CUDA": "13.0"}
        settings = ["--quiet", "--yes", "--channel", "conda-forge", "--prefix", self.prefix]
        subprocess.run([self.options.conda, command, *settings, *arguments], env=environment, check=True)

    def address_of(self, package: str) -> str:
        """To escape the solver, a package needs both --no-deps and to be named by its address."""
        command = [self.options.conda, "search", "--json", "--channel", "conda-forge", package]
        return str(json.loads(subprocess.check_output(command))["result"]["pkgs"][0]["url"])

    def install(self) -> None:
        marker = self.prefix / "installed.txt"
        packages, further, wheels = self.host.packages, self.host.without_dependencies, self.host.wheels
        if not marker.exists() or marker.read_text().splitlines() != packages + further + wheels:
            print(f"Installing {self.host.title} into {self.prefix} ...", flush=True)
            shutil.rmtree(self.prefix, ignore_errors=True)
            self.conda("create", *packages)
            if further:
                self.conda("install", "--no-deps", *map(self.address_of, further))
            if wheels:
                pip = [self.prefix / "bin/python", "-m", "pip", "install", "--quiet", "--no-cache-dir"]
                subprocess.run([*pip, *wheels], check=True)
            marker.write_text("\n".join(packages + further + wheels))
        self.work.mkdir(parents=True, exist_ok=True)
        if self.application.prepare:
            subprocess.run([*self.script, "prepare"], cwd=self.work, env=self.environment, check=True)

    def run(self, check: str, gpu: str) -> str:
        """Returns the table's cell. The last line that the script prints is its finding."""
        log, stats = (self.work / f"{check}-{gpu}.{suffix}" for suffix in ("log", "json"))
        limit = ["timeout", "--kill-after=10", str(self.options.timeout)]
        gpus = ",".join([gpu] * self.application.gpus)
        command = [*limit, self.options.transom, "run", "--emulate", gpus, "--stats", stats, "--"]
        with log.open("w") as errors:
            result = subprocess.run(
                [*command, *self.script, check],
                cwd=self.work,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                check=False,
            )
        if result.returncode == 124:
            return f"**Fail**: not finished after {self.options.timeout} s"
        if result.returncode != 0:
            return f"**Fail**: {last_line(log.read_text(errors='replace')) or f'status {result.returncode}'}"
        kernels = json.loads(stats.read_text() or "{}").get("kernels", [])
        if not any(re.search(self.application.kernels, kernel["name"]) for kernel in kernels):
            return "**Fail**: none of its kernels ran on the GPU"
        launches = sum(kernel["launches"] for kernel in kernels)
        return f"Pass: {last_line(result.stdout)} ({len(kernels)} kernels, {launches:,} launches)"


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].replace("|", "/")[:200]


def parse_options(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev apps", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME[:CHECK]", help=f"of {', '.join(names)}; default all"
    )
    parser.add_argument("--gpu", choices=GPUS, action="append", help="default both")
    parser.add_argument("--timeout", type=int, default=3600, help="seconds for each check")
    parser.add_argument("--install-only", action="store_true")
    parser.add_argument("--folder", type=Path, default=FOLDER.parent / ".apps", help="for packages and logs")
    parser.add_argument(
        "--transom", type=Path, default=FOLDER.parent / "build/bin/transom", help="use this one; do not build"
    )
    parser.add_argument("--conda", default="micromamba", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.folder, options.transom = options.folder.resolve(), options.transom.resolve()
    options.names = options.names or names
    return options


def main() -> int:
    applications = read_applications()
    options = parse_options(list(applications))
    rows = [(each.title, check) for each in applications.values() for check in each.checks.values()]
    failures = 0
    for name, _, only in (argument.partition(":") for argument in options.names):
        application = applications.get(name)
        if application is None or (only and only not in application.checks):
            sys.exit(f"There is no application or check called {name}{only and ':'}{only}.")
        installation = Installation(application, applications[application.installed_with or name], options)
        try:
            installation.install()
        except subprocess.CalledProcessError as error:
            print(f"{name}: not run, because it could not be installed: {error}")
            failures += 1
            continue
        for check in [] if options.install_only else [only] if only else application.checks:
            for gpu in options.gpu or GPUS:
                start = time.monotonic()
                cell = installation.run(check, gpu)
                print(f"{name}:{check} on {gpu}, {time.monotonic() - start:.0f} s. {cell}", flush=True)
                table.record(rows, GPUS, (application.title, application.checks[check]), gpu, cell)
                failures += not cell.startswith("Pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

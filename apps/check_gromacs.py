"""Runs a few steps of GROMACS's own water box on the GPU and on the CPU, and compares energies and forces."""

import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TOPOLOGY = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spc.itp"
[ system ]
water
[ molecules ]
SOL 216
"""
PARAMETERS = """
nsteps = 4
dt = 0.002
coulombtype = PME
rcoulomb = 0.7
rvdw = 0.7
nstcalcenergy = 2
nstenergy = 2
nstfout = 4
"""


def gmx(command: str, answers: str = "") -> None:
    result = subprocess.run(
        ["gmx", "-quiet", "-nobackup", *command.split()],
        input=answers,
        capture_output=True,
        text=True,
        check=False,
    )
    print(result.stdout, result.stderr, file=sys.stderr)
    if result.returncode != 0:
        causes = re.findall(r"^(?:transom: .*|Fatal error:\n.*)", result.stderr, re.MULTILINE)
        sys.exit(" ".join(causes[-1].split()) if causes else f"gmx ended with status {result.returncode}")


def read_rows(path: str) -> list[list[float]]:
    lines = Path(path).read_text().splitlines()
    return [[float(word) for word in line.split()[1:]] for line in lines if line[0] not in "#@"]


def simulate(place: str) -> tuple[list[float], list[float]]:
    """Returns the potential energies, and the forces of the last step."""
    tasks = " ".join(f"-{task} {place}" for task in ("nb", "pme", "pmefft", "update"))
    gmx(f"mdrun -s water.tpr -deffnm {place} -ntmpi 1 -ntomp 1 -notunepme {tasks}")
    gmx(f"energy -f {place}.edr -o energy.xvg", "Potential\n")
    gmx(f"traj -s water.tpr -f {place}.trr -of forces.xvg", "System\n")
    return [row[0] for row in read_rows("energy.xvg")], read_rows("forces.xvg")[-1]


# Runs on other GPUs may go on beside this one.
folder = tempfile.TemporaryDirectory()
os.chdir(folder.name)
Path("water.top").write_text(TOPOLOGY)
Path("water.mdp").write_text(PARAMETERS)
box = Path(os.environ["CONDA_PREFIX"], "share/gromacs/top/spc216.gro").read_text()
Path("water.gro").write_text(box)
gmx("grompp -f water.mdp -c water.gro -p water.top -o water.tpr")
(energies, forces), (expected_energies, expected_forces) = simulate("gpu"), simulate("cpu")
energy_error = max(
    abs(found / expected - 1) for found, expected in zip(energies, expected_energies, strict=True)
)
force_error = math.dist(forces, expected_forces) / math.hypot(*expected_forces)
finding = f"energies within {energy_error:.0e}, last forces within {force_error:.0e}"
if not (energy_error < 1e-4 and force_error < 1e-3):
    sys.exit(finding)
print(finding)

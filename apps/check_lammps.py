"""Melts a small crystal with the Kokkos package on the GPU, and with the plain styles on the CPU."""

import math
import subprocess
import sys

INPUT = """
lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 3 1 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
neigh_modify every 5 delay 0 check no
fix 1 all nve
run 20
print "RESULT $(pe) $(ke) $(press)"
"""


def energies(*options: str) -> list[float]:
    result = subprocess.run(["lmp", "-log", "none", *options], input=INPUT, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)
    return [float(word) for word in result.stdout.rpartition("RESULT")[2].split()[:3]]


found, expected = energies("-kokkos", "on", "gpus", "1", "-suffix", "kk"), energies()
if not all(math.isclose(a, b, rel_tol=1e-9) for a, b in zip(found, expected, strict=True)):
    sys.exit(f"the energies and the pressure are {found}, and the CPU's {expected}")
print(f"256 atoms, 20 steps, potential energy {found[0]:.6f}")

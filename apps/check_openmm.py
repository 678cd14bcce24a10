"""Computes the forces in a box of water with particle-mesh Ewald, on the CUDA and the Reference platform."""

import sys
from typing import Any

import numpy as np
import openmm
from openmm import app, unit

precision = sys.argv[1]
tolerance, steps = {"single": (1e-4, 0), "double": (1e-5, 3)}[precision]
force_field = app.ForceField("tip3p.xml")
water = app.Modeller(app.Topology(), [])
water.addSolvent(force_field, boxSize=openmm.Vec3(1.6, 1.6, 1.6) * unit.nanometer)
system = force_field.createSystem(water.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.7)
for force in system.getForces():
    if isinstance(force, openmm.NonbondedForce):
        # Left to themselves, the platforms round the grid differently.
        force.setPMEParameters(3.7, 16, 18, 20)


def forces_and_energy(platform: str, properties: dict[str, str]) -> tuple[Any, float]:
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(water.positions)
    integrator.step(steps)
    state = context.getState(getForces=True, getEnergy=True)
    forces = state.getForces(asNumpy=True).value_in_unit_system(unit.md_unit_system)
    return forces, state.getPotentialEnergy().value_in_unit_system(unit.md_unit_system)


forces, energy = forces_and_energy("CUDA", {"Precision": precision})
expected_forces, expected_energy = forces_and_energy("Reference", {})
force_error = np.linalg.norm(forces - expected_forces) / np.linalg.norm(expected_forces)
energy_error = abs(energy / expected_energy - 1)
finding = f"{len(forces)} atoms, forces within {force_error:.0e}, energy within {energy_error:.0e}"
if not (force_error < tolerance and energy_error < tolerance):
    sys.exit(finding)
print(finding)

"""Runs the same short simulations on the GPU and on the CPU."""

import itertools
import sys
from typing import Any

import hoomd
import numpy as np

SIDE, SPACING, STEPS = 6, 1.3, 10
COUNT = SIDE**3


def simulate(device: Any, is_constrained: bool) -> tuple[float, Any]:
    snapshot = hoomd.Snapshot()
    snapshot.configuration.box = [SIDE * SPACING] * 3 + [0] * 3
    snapshot.particles.N, snapshot.particles.types = COUNT, ["A"]
    lattice = np.array(list(itertools.product(range(SIDE), repeat=3)))
    snapshot.particles.position[:] = (lattice - (SIDE - 1) / 2) * SPACING
    snapshot.particles.velocity[:] = np.random.default_rng(1).normal(size=(COUNT, 3))
    if is_constrained:
        # Chains of three, so that the constraints are coupled.
        pairs = [(first, first + 1) for first in range(COUNT) if first % 3 != 2]
        snapshot.constraints.N = len(pairs)
        snapshot.constraints.group[:], snapshot.constraints.value[:] = pairs, SPACING
    simulation = hoomd.Simulation(device)
    simulation.create_state_from_snapshot(snapshot)
    force = hoomd.md.pair.LJ(hoomd.md.nlist.Cell(buffer=0.4), default_r_cut=2.0)
    force.params["A", "A"] = {"epsilon": 1, "sigma": 1}
    simulation.operations.integrator = hoomd.md.Integrator(
        dt=0.004,
        methods=[hoomd.md.methods.ConstantVolume(hoomd.filter.All())],
        forces=[force],
        constraints=[hoomd.md.constrain.Distance()] if is_constrained else [],
    )
    simulation.run(STEPS)
    return force.energy, np.array(simulation.state.get_snapshot().particles.position)


(energy, positions), (expected_energy, expected_positions) = (
    simulate(device(), sys.argv[1] == "constraints") for device in (hoomd.device.GPU, hoomd.device.CPU)
)
np.testing.assert_allclose(energy, expected_energy, rtol=1e-5)
np.testing.assert_allclose(positions, expected_positions, atol=1e-5)
print(
    f"{STEPS} steps, energy {energy:.3f}, positions within {np.abs(positions - expected_positions).max():.0e}"
)

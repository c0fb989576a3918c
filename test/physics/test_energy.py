"""No energy from nowhere: what nothing drives or damps keeps what it has."""

import numpy as np
import pytest
from physics.cases import PASSIVE
from physics.energy import chain, kinetic, of_chain, shares, swinging, tumbling
from physics.robots import pendulum

from pose_sim import Simulator
from pose_sim.simulator import batch_of


@pytest.mark.parametrize("center", ["0 0 0", "0.1 0.05 0"])
def test_a_tumbling_body_keeps_its_energy_and_its_momentum_for_five_minutes(center):
    sim = tumbling(center)

    def momentum():
        return np.einsum("wij,wj->wi", sim.mass_matrix(), sim.velocities)[:, :3]

    before = momentum()

    assert shares(sim, kinetic, 300) == pytest.approx(1, abs=0.01)
    assert momentum() == pytest.approx(before, abs=0.01)
    assert sim.diagnostics().cut_steps == 0


@pytest.mark.parametrize("length", [3, 18])
def test_a_swinging_chain_never_has_5_percent_more_than_it_began_with(length):
    found = shares(swinging(length), of_chain, 60)

    assert found.max() < 1.05
    assert found.min() > 0.5  # It does not get there by coming to rest.


def test_a_speed_that_the_step_cannot_resolve_is_cut_counted_and_said(caplog):
    sim = Simulator(chain(3), {"joints": {"*": PASSIVE}}, worlds=4)
    sim.set_state(np.zeros(3), [5000, 0, 0], worlds=[1])
    sim.step()

    assert np.isfinite(sim.positions).all()
    assert sim.diagnostics().cut_steps == 1
    assert "were cut" in caplog.text
    assert "were cut" in sim.diagnostics().warnings[0]


def test_a_wheel_keeps_any_speed():
    sim = pendulum({"gravity": [0, 0, 0]}, **PASSIVE)
    sim.set_state([0], [5000])
    sim.step(100)

    assert (sim.velocities[0, 0], sim.diagnostics().cut_steps) == (pytest.approx(5000), 0)


def test_a_robot_whose_joints_are_all_driven_has_none_of_this_in_its_step(panda):
    assert not batch_of(Simulator(panda)).features.passive

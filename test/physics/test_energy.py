"""No energy from nowhere: what nothing drives or damps keeps what it has."""

import numpy as np
import pytest
from physics.cases import PASSIVE
from physics.robots import joint, pendulum, robot

from pose_sim import Simulator
from pose_sim.simulator import batch_of


def body(name, center, moments):
    tensor = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*moments)
    inertial = f'<origin xyz="{center}"/><mass value="1"/><inertia {tensor}/>'
    return f'<link name="{name}"><inertial>{inertial}</inertial></link>'


def chain(length):
    """Level at zero, with axes that are not parallel."""
    axes = ("0 1 0", "0 0.6 0.8")
    names = ["base", *(f"rod{index}" for index in range(length))]
    links = (body(name, "0.15 0 0", (1e-3, 8e-3, 8e-3)) for name in names[1:])
    joints = (joint(f"joint{i}", *names[i : i + 2], xyz="0.3 0 0", axis=axes[i % 2]) for i in range(length))
    return robot(*links, *joints)


def kinetic(sim):
    return 0.5 * np.einsum("wi,wij,wj->w", sim.velocities, sim.mass_matrix(), sim.velocities)


@pytest.mark.parametrize("center", ["0 0 0", "0.1 0.05 0"])
def test_a_tumbling_body_keeps_its_energy_and_its_momentum_for_five_minutes(center):
    box = f'<robot name="box">{body("box", center, (0.01, 0.02, 0.025))}</robot>'
    sim = Simulator(box, {"base": "floating", "gravity": [0, 0, 0]}, worlds=2)
    sim.set_state(np.zeros(6), [[0, 0, 0, 10, 10, 10], [0, 0, 0, 30, 30, 30]])
    energy, momentum = kinetic(sim), np.einsum("wij,wj->wi", sim.mass_matrix(), sim.velocities)[:, :3]

    for _ in range(300):
        sim.step(1000)
        assert kinetic(sim) == pytest.approx(energy, rel=0.01)
    assert np.einsum("wij,wj->wi", sim.mass_matrix(), sim.velocities)[:, :3] == pytest.approx(
        momentum, abs=0.01
    )
    assert sim.diagnostics().cut_steps == 0


@pytest.mark.parametrize("length", [3, 18])
def test_a_swinging_chain_never_has_5_percent_more_than_it_began_with(length):
    sim = Simulator(chain(length), {"joints": {"*": PASSIVE}}, worlds=4)
    sim.set_state(np.random.default_rng(0).uniform(-0.3, 0.3, (4, length)) * np.arange(4)[:, None])
    hanging = -9.81 * (0.3 * np.arange(length) + 0.15).sum()

    def energy():
        _, _, z, qx, qy, qz, qw = sim.link_poses(sim.link_names[1:]).T
        heights = z + 0.15 * 2 * (qx * qz - qw * qy)
        return kinetic(sim) + 9.81 * heights.sum(axis=0) - hanging

    start, shares = energy(), []
    for _ in range(3000):
        sim.step(20)
        shares.append(energy() / start)

    assert np.max(shares) < 1.05
    assert np.min(shares) > 0.5  # It does not get there by coming to rest.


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

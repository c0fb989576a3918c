"""The integral gain, against the linear system that it makes."""

import numpy as np
import pytest
from physics.robots import ARM_INERTIA, ARM_WEIGHT, pendulum
from scipy import signal

from pose_sim.simulator import batch_of
from pose_sim.simulator.modes import Mode

GAINS = {"stiffness": 100, "damping": 15, "integral": 200}
WEIGHTLESS = {"gravity": [0, 0, 0]}
SAMPLED = {"controller": {"mode": "explicit", "rate": 250}}


@pytest.mark.parametrize("config", [{}, SAMPLED])
def test_it_takes_the_sag_away(config):
    sim = pendulum(config, **GAINS)
    sim.step(15_000)

    assert sim.positions[0, 0] == pytest.approx(0, abs=1e-9)
    assert sim.controller_efforts[0, 0] == pytest.approx(-ARM_WEIGHT)


@pytest.mark.parametrize(("config", "tolerance"), [({}, 1e-4), (SAMPLED, 2e-4)])
def test_a_load_is_rejected_as_the_transfer_function_says(config, tolerance):
    sim = pendulum(config | WEIGHTLESS, **GAINS)
    sim.set_feedforward([1.0])
    positions = sim.rollout(np.zeros((3000, 1))).positions[0, :, 0]
    _, exact = signal.step(([1, 0], [ARM_INERTIA, 15, 100, 200]), T=1e-3 * np.arange(3001))

    assert positions == pytest.approx(exact[1:], abs=tolerance)  # Of a peak of 7.5e-3.


@pytest.mark.parametrize(
    "obstacle",
    [{"effort_limit": 5}, {"motor": {"stall_effort": 5}}],
    ids=["effort limit", "motor"],
)
def test_it_does_not_wind_up_while_the_drive_gives_all_it_has(obstacle):
    """Held by friction for 0.1 s or for 20 s, the joint then moves just the same."""
    runs = []
    for steps in (100, 20_000):
        sim = pendulum(WEIGHTLESS, friction=50, **obstacle, **GAINS)
        sim.reset_joint_targets([1.0])
        sim.step(steps)
        sim.update({"joints": {"pivot": {"friction": 0}}})
        runs.append(sim.rollout(np.ones((8000, 1))).positions[0, :, 0])

    assert runs[1] == pytest.approx(runs[0], abs=1e-9)
    assert runs[1][-1] == pytest.approx(1, abs=1e-6)


def test_it_does_not_wind_up_against_an_end_stop():
    sim = pendulum(WEIGHTLESS, upper_limit=0.0, **GAINS)
    sim.reset_joint_targets([0.1])
    sim.step(5000)

    assert sim.efforts[0, 0] == pytest.approx(100 * 0.1, rel=0.01)


def test_it_goes_on_until_dry_friction_gives_way():
    sim = pendulum(WEIGHTLESS, friction=2, **GAINS)
    sim.reset_joint_targets([0.01])
    positions = sim.rollout(np.full((600, 1), 0.01)).positions[0, :, 0]

    assert np.flatnonzero(positions)[0] == pytest.approx((2 - 100 * 0.01) / (200 * 0.01) * 1000, abs=1)


def test_a_snapshot_holds_it_and_a_reset_clears_it():
    sim = pendulum(**GAINS)
    first = sim.rollout(np.zeros((500, 1))).positions
    snapshot = sim.snapshot()
    second = sim.rollout(np.zeros((500, 1))).positions

    sim.restore(snapshot)
    assert (sim.rollout(np.zeros((500, 1))).positions == second).all()
    sim.reset()
    assert (sim.rollout(np.zeros((500, 1))).positions == first).all()


def test_an_effort_command_turns_it_off():
    sim = pendulum(**GAINS)
    sim.step(2000)
    batch = batch_of(sim)
    batch.switch(batch.modes.with_joints([0], Mode.EFFORT))
    sim.step()

    assert sim.efforts[0, 0] == 0


@pytest.mark.parametrize("config", [{}, SAMPLED])
@pytest.mark.parametrize(("share", "grows"), [(0.85, False), (1.15, True)])
def test_one_too_high_for_rouths_criterion_is_named(config, share, grows):
    sim = pendulum(config | WEIGHTLESS, **GAINS | {"integral": share * 100 * 15 / ARM_INERTIA})
    warnings = " ".join(sim.diagnostics().warnings)
    sim.set_feedforward([1.0])
    swing = np.abs(sim.rollout(np.zeros((10_000, 1))).positions[0, :, 0])

    assert (swing[-2000:].max() > swing[:2000].max()) == grows
    assert ("'pivot'" in warnings and "its integral is" in warnings) == grows

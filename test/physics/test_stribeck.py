"""Stribeck friction, against its formula."""

import math

import numpy as np
import pytest
from physics.robots import ARM_INERTIA, pendulum
from scipy.integrate import solve_ivp

from pose_sim import ConfigError

WEIGHTLESS = {"gravity": [0, 0, 0]}
CURVE = {"friction": 0.5, "stribeck": {"friction": 0.9, "speed": 0.05}}


def curve(speed):
    return 0.5 + 0.4 * np.exp(-((speed / 0.05) ** 2))


def test_a_joint_breaks_away_at_its_friction_at_rest():
    sim = pendulum(WEIGHTLESS, worlds=4, stiffness=0, **CURVE)
    sim.set_feedforward([[0.899], [-0.899], [0.901], [-0.901]])
    sim.step(10_000)

    assert (sim.positions[:2] == 0).all()
    assert sim.friction_efforts[:, 0] == pytest.approx([-0.899, 0.899, -0.5, 0.5], abs=1e-9)


def test_a_steady_speed_takes_the_effort_of_the_curve():
    speeds = np.array([0.001, 0.02, 0.05, -0.05, 0.1, 2.0])
    sim = pendulum(WEIGHTLESS, worlds=6, stiffness=1e6, damping=1e4, **CURVE)
    sim.rollout(speeds[:, None, None] * 1e-3 * np.arange(1, 2001)[:, None])

    assert sim.efforts[:, 0] == pytest.approx(np.sign(speeds) * curve(speeds), abs=1e-6)


def test_a_coasting_joint_slows_as_the_curve_says_and_stays_at_rest():
    sim = pendulum(WEIGHTLESS, stiffness=0, **CURVE)
    sim.set_state([0.0], [0.2])
    speeds = sim.rollout(np.zeros((400, 1))).velocities[0, :, 0]
    times = 1e-3 * np.arange(1, 151)
    exact = solve_ivp(lambda _, v: -curve(v) / ARM_INERTIA, (0, 0.15), [0.2], t_eval=times, rtol=1e-10)

    assert speeds[:150] == pytest.approx(exact.y[0], abs=3e-4)  # First order in the step.
    assert (speeds[200:] == 0).all()


def test_it_needs_no_coulomb_friction_and_may_differ_by_world():
    sim = pendulum(WEIGHTLESS, worlds=2, stiffness=0)
    sim.update({"joints": {"pivot": {"stribeck": {"friction": np.array([1.0, 3.0])}}}})
    sim.set_feedforward([2.0])
    sim.step(1000)

    assert sim.accelerations[:, 0] == pytest.approx([2 / ARM_INERTIA, 0], abs=1e-9)


@pytest.mark.parametrize("bad", [{"speed": 0}, {"friction": -1}, {"friction": math.nan}])
def test_a_bad_curve_is_refused_by_its_key(bad):
    with pytest.raises(ConfigError, match=f"stribeck.{next(iter(bad))}"):
        pendulum(stribeck=bad)


def test_automatic_gains_overcome_it_to_within_half_a_milliradian():
    sim = pendulum(WEIGHTLESS, stribeck={"friction": 100.0})
    sim.reset_joint_targets([0.001])
    sim.step(1000)

    assert sim.positions[0, 0] == pytest.approx(0.001, abs=0.00051)

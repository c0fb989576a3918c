"""Encoders, backlash, delays and sampled control."""

import math

import numpy as np
import pytest
from physics import cases
from physics.robots import ARM_INERTIA, ARM_WEIGHT, pendulum
from scipy.optimize import brentq

from pose_sim import Simulator

EXPLICIT = {"controller": {"mode": "explicit"}}
WEIGHTLESS = {"gravity": [0, 0, 0]}


@pytest.mark.parametrize("name", cases.names("encoder"))
def test_follows_the_reference_equations(name):
    case = cases.load("encoder", name)
    run, expected = cases.run_encoder(case), case["discrete"]

    assert cases.sampled(case, run.positions)[0] == pytest.approx(np.array(expected["q"][1:]), abs=1e-6)
    assert cases.sampled(case, run.efforts)[0, :, 0] == pytest.approx(expected["motor_torque"][1:], abs=1e-3)


@pytest.mark.parametrize("mode", ["implicit", "explicit"])
@pytest.mark.parametrize(("side", "unseen"), [("motor", 0.02), ("output", 0.0)])
def test_a_loaded_arm_with_backlash_rests_where_statics_says(mode, side, unseen):
    sim = pendulum(
        {"controller": {"mode": mode}}, stiffness=200, damping=15, backlash=0.02, encoder={"side": side}
    )
    sim.step(10_000)

    rest = brentq(lambda angle: 200 * (angle - unseen) - ARM_WEIGHT * math.cos(angle), 0, 1)
    assert sim.positions[0, 0] == pytest.approx(rest, abs=1e-6)
    assert sim.encoder_positions[0, 0] == pytest.approx(rest - unseen, abs=1e-6)


def test_inside_the_play_the_link_falls_freely_and_the_encoders_velocity_stays_the_motors():
    sim = pendulum(stiffness=200, damping=15, backlash=0.02, encoder={"side": "output"}, friction=100)
    sim.step(10)

    assert sim.velocities[0, 0] == pytest.approx(0.01 * ARM_WEIGHT / ARM_INERTIA, rel=1e-5)
    assert sim.encoder_positions == pytest.approx(sim.positions)
    assert sim.encoder_velocities[0, 0] == pytest.approx(0, abs=1e-12)


def test_a_link_with_backlash_stays_within_its_range():
    sim = pendulum(stiffness=2000, damping=15, backlash=0.02, lower_limit=0.0, upper_limit=0.3)
    positions = sim.rollout(np.repeat([[1.0], [-1.0]], 500, axis=0)).positions

    assert 0 <= positions.min() <= positions.max() <= 0.3


def final_error(sim):
    sim.reset_joint_targets([0.01])
    sim.step(20_000)
    return np.abs(sim.positions[:, 0] - 0.01)


def test_gains_that_are_stable_implicitly_are_unstable_explicitly_past_the_bound():
    # Semi-implicit Euler under a PD law is stable while h² ke + 2 h kd < 4 I.
    share = np.array([0.99, 1.01])
    gains = {"stiffness": share * 2 * ARM_INERTIA / 1e-6, "damping": share * ARM_INERTIA / 1e-3}
    explicit = pendulum(EXPLICIT | WEIGHTLESS, worlds=2, **gains)
    stable, unstable = final_error(explicit)

    assert final_error(pendulum(WEIGHTLESS, worlds=2, **gains)).max() < 1e-12
    assert stable < 1e-12
    assert unstable > 1e3
    assert explicit.diagnostics().halted_worlds == (1,)
    assert "joint 'pivot' is unstable in world 1" in explicit.diagnostics().warnings[-1]


@pytest.mark.parametrize(
    ("rate", "delay", "stiffness", "damping", "cause"),
    [
        (100, 0, 100, 110, "damping is too high"),
        (100, 0, 100, 95, None),
        (100, 0, 2400, 10, "stiffness is too high"),
        (100, 0, 2000, 10, None),
        (1000, 0.02, 100, 42, "encoder delay of 20 ms"),
        (1000, 0.02, 100, 36, None),
    ],
)
def test_an_unstable_loop_is_reported_with_its_cause_and_a_stable_one_is_not(
    rate, delay, stiffness, damping, cause, caplog
):
    config = WEIGHTLESS | {"controller": {"mode": "explicit", "rate": rate}}
    sim = pendulum(config, stiffness=stiffness, damping=damping, encoder={"delay": delay})

    assert ("'pivot'" in caplog.text and cause in caplog.text) if cause else not caplog.text
    assert (final_error(sim)[0] > 0.01) == bool(cause)


@pytest.mark.parametrize(("rate", "delay"), [(1000, 0), (250, 0.004)])
def test_automatic_gains_are_stable_in_explicit_mode(ur5, rate, delay):
    sim = Simulator(
        ur5,
        {"controller": {"mode": "explicit", "rate": rate}, "joints": {"*": {"encoder": {"delay": delay}}}},
    )
    sim.reset_joint_targets([0.3, -1.2, 0.5, 0.2, 1.0, 0.4])
    sim.step(60_000)

    assert np.abs(sim.velocities).max() < 1e-4
    assert sim.diagnostics().warnings == ()


def test_a_sampled_loop_holds_its_torque_between_samples():
    sim = pendulum({"controller": {"mode": "explicit", "rate": 400}}, stiffness=50, damping=3)
    efforts = sim.rollout(np.full((1000, 1), -0.5)).efforts[0, :, 0]

    changes = np.flatnonzero(np.diff(efforts)) + 1
    assert changes.tolist() == np.ceil(np.arange(1, 400) * 2.5).tolist()


RAMP = np.arange(1, 201)[:, None] * 1e-3


def test_a_command_delay_shifts_the_motion_and_may_be_a_fraction_of_a_step():
    delays = np.array([0, 0.0004, 0.007, 0.0305])
    sim = pendulum(WEIGHTLESS | {"controller": {"delay": delays}}, worlds=4, stiffness=1e12, damping=0)

    expected = np.maximum(RAMP - delays[:, None, None], RAMP[0])
    assert sim.rollout(RAMP).positions[:, 40:] == pytest.approx(expected[:, 40:], abs=1e-9)


def test_an_encoder_delay_reports_the_past_starting_from_the_initial_state():
    delays = np.array([0, 0.0004, 0.007, 0.0305])
    sim = pendulum(WEIGHTLESS, worlds=4, stiffness=0, damping=0, encoder={"delay": delays})
    sim.set_state([0.0], [1.0])

    readings = sim.rollout(RAMP, record=["encoder_positions"]).encoder_positions
    assert readings == pytest.approx(np.maximum(RAMP - delays[:, None, None], 0), abs=1e-12)


def test_a_delay_that_grows_keeps_what_it_remembers():
    sim = pendulum(WEIGHTLESS, stiffness=0, damping=0, encoder={"delay": 0.005})
    sim.set_state([0.0], [1.0])
    sim.step(103)
    sim.update({"joints": {"pivot": {"encoder": {"delay": 0.1}}}})
    readings = sim.rollout(RAMP, record=["encoder_positions"]).encoder_positions[0, :, 0]

    assert readings[0] == pytest.approx(0.103 - 0.008)  # The oldest of the eight steps that it had kept.
    assert readings[-1] == pytest.approx(0.303 - 0.1)


def test_readings_have_their_offset_and_resolution_from_the_start():
    sim = pendulum(initial_position=0.1234, encoder={"offset": 0.5, "resolution": 0.01})
    assert sim.encoder_positions[0, 0] == pytest.approx(0.62)

    run = sim.rollout(RAMP, record=["positions", "encoder_positions"])
    assert run.encoder_positions == pytest.approx(np.round(run.positions + 0.5, 2))


def test_noise_is_normal_independent_and_repeats_with_its_seed():
    def noise(seed):
        sim = pendulum(WEIGHTLESS | {"seed": seed}, worlds=2, encoder={"noise": 0.01})
        return sim.rollout(np.zeros((20_000, 1)), record=["encoder_positions"]).encoder_positions[..., 0]

    first, other = noise(1), noise(2)

    assert (noise(1) == first).all()
    assert first.std(axis=1) == pytest.approx(0.01, rel=0.03)
    assert np.mean(np.abs(first) < 0.01) == pytest.approx(0.683, abs=0.01)
    correlations = np.corrcoef([*first, *other, np.roll(first[0], 1)])
    assert np.abs(correlations - np.eye(5)).max() < 0.03

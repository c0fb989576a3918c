"""Joint drives: against Newton's recorded equations, and against closed forms."""

import math

import numpy as np
import pytest
from physics import cases
from physics.robots import ARM_INERTIA, ARM_WEIGHT, PENDULUM, pendulum

from pose_sim import Simulator


@pytest.mark.parametrize("name", cases.names("drives"))
def test_follows_the_reference_equations(name):
    case = cases.load("drives", name)
    run, expected = cases.run_drives(case), case["discrete"]

    assert cases.sampled(case, run.positions)[0] == pytest.approx(np.array(expected["q"][1:]), abs=1e-6)
    assert cases.sampled(case, run.efforts)[0] == pytest.approx(
        np.array(expected["drive_torque"][1:]), abs=1e-3
    )


def test_the_soft_arm_overshoots_and_the_stiff_one_settles():
    degrees = np.degrees(cases.run_drives(cases.load("drives", "four_arms")).positions[0])

    assert degrees[:, 0].max() == pytest.approx(61.9, abs=0.05)
    assert degrees[-1, 2] == pytest.approx(44.7, abs=0.05)


def test_stiffness_5000_comes_to_rest_at_a_sixtieth_of_a_second():
    run = cases.run_drives(cases.load("drives", "stiff_large_step"))

    assert np.abs(run.velocities[0, -1, :3]).max() < 1e-6


def test_soft_drive_sags_until_the_spring_balances_gravity():
    sim = pendulum(stiffness=20, damping=5)
    sim.step(10_000)  # The transient is below 1e-12 by then.

    sag = sim.positions[0, 0]
    assert 20 * sag == pytest.approx(ARM_WEIGHT * math.cos(sag), rel=1e-9)
    assert sim.efforts[0, 0] == pytest.approx(-ARM_WEIGHT * math.cos(sag), rel=1e-9)


def test_gravity_compensation_removes_the_sag_and_is_not_the_controllers_effort():
    sim = pendulum({"controller": {"gravity_compensation": True}}, stiffness=20, damping=5)
    sim.step(1000)

    assert sim.positions[0, 0] == pytest.approx(0, abs=1e-12)
    assert sim.efforts[0, 0] == pytest.approx(-ARM_WEIGHT)
    assert sim.controller_efforts[0, 0] == pytest.approx(0, abs=1e-9)


def test_feedforward_and_armature_set_the_acceleration_within_the_effort_limit():
    sim = pendulum({"gravity": [0, 0, 0]}, stiffness=0, damping=0, armature=0.3, effort_limit=2)
    sim.set_feedforward([5.0])
    sim.step(100)

    assert sim.efforts[0, 0] == 2
    assert sim.velocities[0, 0] == pytest.approx(0.1 * 2 / (ARM_INERTIA + 0.3))
    assert sim.diagnostics().saturated_joints == ("pivot",)


def test_friction_sticks_exactly_until_the_load_exceeds_it():
    sim = pendulum(stiffness=0, damping=0, friction=np.array([1.001, 0.5]) * ARM_WEIGHT, worlds=2)
    sim.step()
    assert sim.velocities[1, 0] == pytest.approx(1e-3 * 0.5 * ARM_WEIGHT / ARM_INERTIA)

    sim.step(5000)
    assert sim.positions[0, 0] == 0
    assert (sim.velocities == 0).all()


def test_a_motor_runs_up_along_its_torque_speed_line():
    motor = {"stall_effort": 6, "no_load_speed": 4}
    sim = pendulum({"gravity": [0, 0, 0]}, stiffness=1e4, damping=0, motor=motor, effort_limit=4)
    run = sim.rollout(np.full((8000, 1), 1e3))

    assert run.efforts == pytest.approx(np.minimum(4, 6 * (1 - run.velocities / 4)), abs=1e-9)
    assert sim.velocities[0, 0] == pytest.approx(4, abs=1e-6)


def test_a_joint_rests_exactly_on_its_limit_and_travels_at_its_velocity_limit():
    sim = pendulum(stiffness=1e6, damping=1e3, upper_limit=0.3, velocity_limit=1.5)
    run = sim.rollout(np.ones((400, 1)))

    assert run.velocities.max() == 1.5
    assert (sim.positions[0, 0], sim.velocities[0, 0]) == (0.3, 0)


def test_a_joint_placed_beyond_its_limit_comes_back():
    sim = pendulum(stiffness=100, damping=10, upper_limit=0.3)
    sim.set_state([0.5])
    sim.step()
    assert sim.positions[0, 0] == pytest.approx(0.5 - 0.2 * 0.2)

    sim.step(500)
    assert sim.positions[0, 0] == pytest.approx(0.3, abs=1e-9)


def test_automatic_gains_hold_a_ur5_level_without_creep(ur5):
    sim = Simulator(ur5)
    sim.step(5000)
    settled = sim.positions
    sim.step(55_000)

    assert np.abs(settled).max() < 1e-3
    assert sim.positions == pytest.approx(settled, abs=1e-12)
    assert sim.controller_efforts == pytest.approx(sim.inverse_dynamics(settled), abs=1e-6)


def test_automatic_gains_take_jumps_without_overshoot(ur5):
    sim = Simulator(ur5, worlds=16)
    goals = np.random.default_rng(0).uniform(-2, 2, (16, 6))
    sim.reset_joint_targets(goals)
    errors = sim.rollout(np.repeat(goals[:, None], 4000, axis=1)).positions - goals[:, None]

    assert (errors * np.sign(goals[:, None])).max() < 0.01
    assert np.abs(errors[:, -1]).max() < 1e-3


@pytest.mark.parametrize(
    ("precision", "stiffness"), [("float32", 1e12), ("float32", 1e15), ("float64", 1e15)]
)
def test_an_effort_limit_holds_a_drive_so_stiff_that_rounding_hides_its_effort(precision, stiffness):
    pivot = {"stiffness": stiffness, "damping": 1, "effort_limit": 20}
    sim = Simulator(PENDULUM, {"gravity": [0, 0, 0], "joints": {"pivot": pivot}}, precision=precision)
    sim.reset_joint_targets([10.0])
    sim.step(100)

    assert sim.velocities[0, 0] == pytest.approx(20 * 0.1 / ARM_INERTIA, rel=1e-5)

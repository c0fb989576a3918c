"""The two ways to keep a speed limit: a stop that brakes, and a drive that stops pushing."""

import numpy as np
import pytest
from physics import trees
from physics.robots import ARM_INERTIA, ARM_WEIGHT, PENDULUM, joint, link, pendulum, robot

from pose_sim import Simulator

WEIGHTLESS = {"gravity": [0, 0, 0]}
BY_DRIVE = {"velocity_limit": 1.0, "velocity_limit_by": "drive"}


def test_a_stop_that_brakes_an_undriven_pendulum_says_how_hard():
    sim = pendulum(stiffness=0, velocity_limit=0.5)
    sim.step(499)
    angle = sim.positions[0, 0]
    sim.step()

    assert (sim.velocities[0, 0], sim.efforts[0, 0]) == (0.5, 0)
    assert sim.limit_efforts[0, 0] == pytest.approx(-ARM_WEIGHT * np.cos(angle))
    assert sim.diagnostics().braked_joints == ("pivot",)
    assert "The speed limit is braking pivot" in sim.diagnostics().warnings[0]


def test_by_drive_an_undriven_pendulum_swings_as_if_it_had_no_limit():
    limited, free = pendulum(stiffness=0, **BY_DRIVE), pendulum(stiffness=0)
    speeds = [sim.rollout(np.zeros((2000, 1))).velocities for sim in (limited, free)]

    assert speeds[0] == pytest.approx(speeds[1], abs=1e-12)
    assert speeds[0].max() > 6
    assert limited.diagnostics().braked_joints == ()


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 2e-8), ("float32", 4e-4)])
@pytest.mark.parametrize("stiffness", [1e2, 1e5, 1e12])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_drive_accelerates_to_the_limit_and_then_gives_only_what_the_load_takes(
    side, stiffness, precision, tolerance
):
    pivot = BY_DRIVE | {"stiffness": stiffness, "damping": 1, "effort_limit": 20, "passive_damping": 3}
    sim = Simulator(PENDULUM, WEIGHTLESS | {"joints": {"pivot": pivot}}, precision=precision)
    sim.reset_joint_targets([side * 10.0])
    run = sim.rollout(np.full((500, 1), side * 10.0))
    speeds, efforts = side * run.velocities[0, :, 0], side * run.efforts[0, :, 0]

    assert speeds.max() <= 1
    assert speeds[100:] == pytest.approx(1, abs=tolerance)
    assert (efforts[0], efforts[-1]) == pytest.approx((20, 3), rel=1e-3)
    assert np.diff(speeds, prepend=0) / 1e-3 * ARM_INERTIA == pytest.approx(efforts - 3 * speeds, abs=1e-2)
    assert not sim.limit_efforts.any()
    assert sim.diagnostics().unconverged_steps == 0


def test_a_load_takes_the_joint_past_the_limit_with_the_drive_off():
    sim = pendulum(stiffness=100, damping=1, **BY_DRIVE)
    sim.reset_joint_targets([3.0])
    sim.step(100)
    angle = sim.positions[0, 0]
    sim.step()

    assert sim.velocities[0, 0] > 2
    assert sim.efforts[0, 0] == 0
    assert sim.accelerations[0, 0] == pytest.approx(ARM_WEIGHT * np.cos(angle) / ARM_INERTIA)


def test_beyond_the_limit_the_drive_still_brakes():
    limited, free = (pendulum(WEIGHTLESS, stiffness=0, damping=2, **keys) for keys in (BY_DRIVE, {}))
    for sim in (limited, free):
        sim.set_state([0.0], [5.0])
        sim.step(100)

    assert limited.velocities[0, 0] == pytest.approx(free.velocities[0, 0], abs=1e-12)
    assert 1 < limited.velocities[0, 0] < 4


def test_a_followers_limit_is_kept_in_its_leaders_way():
    mimic = '<mimic joint="leader" multiplier="4"/>'
    urdf = robot(
        *(link("first", 1.0), joint("leader", "base", "first")),
        *(link("second", 1.0), joint("follower", "base", "second", extra=mimic)),
    )
    sim = Simulator(urdf, {"joints": {"*": BY_DRIVE | {"stiffness": 10, "damping": 0.1}}})
    sim.reset_joint_targets([10.0, 40.0])
    sim.step(100)

    assert sim.velocities[0] == pytest.approx([0.25, 1.0])
    assert not sim.limit_efforts.any()


@pytest.mark.parametrize("seed", range(3))
def test_on_a_random_tree_no_drive_pushes_beyond_its_limit_and_the_search_always_ends(seed):
    parts, rng = trees.random_parts(0, ["revolute"] * 4 + ["prismatic"]), np.random.default_rng(seed)
    keys = {"stiffness": 10 ** rng.uniform(1, 7, 64), "damping": 10 ** rng.uniform(-1, 3, 64)}
    keys |= {"effort_limit": 10 ** rng.uniform(0, 4, 64), "friction": rng.uniform(0, 2, 64)}
    keys |= {"lower_limit": -0.5, "upper_limit": 0.5, "motor": {"stall_effort": 1e3, "no_load_speed": 5}}
    sim = Simulator(trees.urdf(parts), {"joints": {"*": BY_DRIVE | keys}}, worlds=64)
    run = sim.rollout(np.repeat(rng.uniform(-1, 1, (64, 10, 5)), 100, axis=1))
    beyond = np.abs(run.velocities) > 1 + 1e-9

    assert beyond.any()
    assert (run.efforts * np.sign(run.velocities))[beyond].max() <= 1e-6
    assert sim.diagnostics().unconverged_steps == 0

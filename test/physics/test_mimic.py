"""Mimic joints are exact, and massless links do not stop a joint from moving."""

import numpy as np
import pytest
from physics.cases import PASSIVE
from physics.robots import ARM_INERTIA, ARM_WEIGHT, joint, link, robot
from physics.trees import Reference, random_parts, urdf

from pose_sim import Simulator


def follower(index, multiplier, offset):
    mimic = f'<mimic joint="leader" multiplier="{multiplier}" offset="{offset}"/>'
    return link(f"arm{index}", 2.0, "0.5 0 0") + joint(f"follower{index}", "base", f"arm{index}", extra=mimic)


RATIOS, OFFSETS = np.array([1, -1, 0.5, -2, 3]), np.array([0, 0, 0, 0, 0.25])
GRIPPER = robot(
    link("arm", 2.0, "0.5 0 0"), joint("leader", "base", "arm"), *map(follower, range(5), RATIOS, OFFSETS)
)


def test_five_followers_stay_with_their_leader_through_repeated_cycles():
    cycles = 0.4 * np.sign(np.sin(np.arange(20_000) / 200))[:, None] * np.ones(6)
    run = Simulator(GRIPPER).rollout(cycles)

    assert np.ptp(run.positions[..., 0]) > 0.7
    assert run.positions[..., 1:] == pytest.approx(run.positions[..., :1] * RATIOS + OFFSETS, abs=1e-12)
    assert run.velocities[..., 1:] == pytest.approx(run.velocities[..., :1] * RATIOS, abs=1e-9)


def test_the_leader_carries_its_followers_weight_and_inertia():
    sim = Simulator(GRIPPER, {"joints": {"leader": PASSIVE}})
    sim.step()

    weight, inertia = ARM_WEIGHT * (1 + RATIOS @ np.cos(OFFSETS)), ARM_INERTIA * (1 + RATIOS @ RATIOS)
    assert sim.velocities[0, 0] == pytest.approx(1e-3 * weight / inertia)


@pytest.mark.parametrize("length", [5, 17], ids=["matrix", "articulated"])
def test_a_follower_in_the_same_chain_has_the_reduced_dynamics(length):
    parts = random_parts(2, ("revolute",) * length, chain=True)
    for part in parts:  # Right angles keep the kernel small.
        part.rpy, part.axis = np.zeros(3), np.eye(3)[part.index % 3]
    parts[1].limit += f'<mimic joint="joint{length - 1}" multiplier="-0.7"/>'
    sim, reference = Simulator(urdf(parts), {"joints": {"*": PASSIVE}}), Reference(parts)
    spread = np.delete(np.eye(length), 1, axis=1)
    spread[1] = -0.7 * spread[length - 2]
    q, v = np.random.default_rng(0).uniform(-1, 1, (2, length - 1)) @ spread.T
    sim.set_state(q, v)
    sim.step()

    residual = reference.mass_matrix(q) @ (sim.velocities[0] - v) / 1e-3 + reference.bias(q, v)
    assert spread.T @ residual == pytest.approx(0, abs=1e-8)


def test_joints_before_massless_links_and_at_a_massless_tip_all_move():
    sim = Simulator(
        robot(
            *(link("between"), joint("first", "base", "between")),
            *(link("arm", 2.0, "0.5 0 0"), joint("second", "between", "arm")),
            *(link("tip"), joint("third", "arm", "tip", xyz="1 0 0")),
        )
    )
    sim.reset_joint_targets([0.3, -0.5, 1.0])
    sim.step(3000)

    assert sim.positions[0] == pytest.approx([0.3, -0.5, 1.0], abs=1e-3)
    assert any("armature" in note and "third" in note for note in sim.notes)

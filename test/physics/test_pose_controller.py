"""The joint, link-position and link-rotation slices, against SuperDex's traces and closed forms."""

import numpy as np
import pytest
from physics import cases
from scipy.spatial.transform import Rotation
from support.files import REFERENCE

from pose_sim import Simulator

FOLDER = REFERENCE / "pose_controller"


def errors(name):
    """Per sample: in the joints, at the last link, and in the force as a share of its peak."""
    case = cases.load("pose_controller", name)
    positions, tip, forces = (rows[0] for rows in cases.run_pose_controller(case))
    q, poses, force = (
        np.array([sample[key] for sample in case["samples"]]) for key in ("q", "link_poses", "force")
    )
    return (
        np.abs(positions - q).max(axis=1),
        np.linalg.norm(tip - poses[:, -1, :3], axis=1),
        np.abs(forces - force).max(axis=1) / np.abs(force).max(),
    )


# SuperDex takes each link's inertia at the end of the step, and we take the joints' at its start.
@pytest.mark.parametrize("name", [name for name in cases.names("pose_controller") if name[0] not in "adj"])
def test_follows_superdex(name):
    joints, tip, force = errors(name)

    assert joints.max() < 3e-2
    assert tip.max() < 3e-3
    assert force.max() < 0.05


def test_a_very_stiff_step_follows_superdex_once_its_first_impulses_are_over():
    joints, tip, force = errors("a_stiff_step")

    assert joints.max() < 3e-2
    assert tip.max() < 3e-3
    assert force.max() < 0.17
    assert force[5:].max() < 0.05


@pytest.mark.parametrize("name", ["d_position_circle", "d_position_circle_damped"])
def test_the_tool_follows_superdex_whatever_the_uncontrolled_joints_do(name):
    assert errors(name)[1].max() < 3e-3


def test_a_target_out_of_reach_settles_where_superdex_does():
    assert errors("j_unreachable")[1][-1] < 1e-6


@pytest.mark.parametrize("time_step", [1e-3, 1 / 60])
@pytest.mark.parametrize("stiffness", [1e6, 1e9])
def test_a_target_out_of_reach_settles_at_any_stiffness(stiffness, time_step):
    case = cases.load("pose_controller", "j_unreachable")
    ((tool, target),) = case["commands"][0]["value"].items()
    links = {tool: {"position": {"stiffness": stiffness, "damping": 200}}}
    sim = Simulator(
        FOLDER / case["urdf"], {"time_step": time_step, "joints": {"*": {"damping": 1}}, "links": links}
    )
    sim.reset_link_targets({tool: target})
    sim.step(round(6 / time_step))
    settled = sim.link_pose(tool)[0, :3]
    sim.step(round(1 / time_step))

    assert sim.link_pose(tool)[0, :3] == pytest.approx(settled, abs=1e-5)
    softer = np.array(case["samples"][-1]["link_poses"][-1][:3])
    assert 0 <= np.linalg.norm(softer - target[:3]) - np.linalg.norm(settled - target[:3]) < 1e-3


def free_body(position, rotation, **config):
    return Simulator(
        FOLDER / "free_body.urdf", {"links": {"body": {"position": position, "rotation": rotation}}} | config
    )


def turned(angle):
    return [0, 0, 0, *Rotation.from_rotvec([0, 0, angle]).as_quat(canonical=True)]


def test_a_saturated_spring_pulls_with_stiffness_times_saturation():
    sim = free_body({"stiffness": 400, "saturation": 0.1}, {"stiffness": 20}, gravity=[0, 0, 0])
    sim.reset_link_targets({"body": [3, 0, 4, 0, 0, 0, 1]})
    sim.step()

    assert sim.efforts[0, :3] == pytest.approx([24, 0, 32], abs=1e-4)


def test_a_target_that_turns_through_pi_gives_no_kick():
    sim = free_body({"stiffness": 800, "damping": 60}, {"stiffness": 25, "damping": 1.5}, gravity=[0, 0, 0])
    torques = []
    for angle in np.arange(0, 7, 0.004):
        sim.set_link_targets({"body": turned(angle)})
        sim.step()
        torques.append(sim.efforts[0, 3:])

    assert np.abs(torques[500:]).max() < 0.1


def test_an_error_that_crosses_pi_gives_no_more_than_the_springs_own_torque():
    sim = free_body(
        {"stiffness": 800, "damping": 60}, {"stiffness": 0.01, "damping": 0.02}, gravity=[0, 0, 0]
    )
    sim.set_state([0, 0, 0, 0, 0, 3.1], [0, 0, 0, 0, 0, 2])
    sim.reset_link_targets({"body": turned(0)})
    torques = []
    for _ in range(100):
        sim.step()
        torques.append(sim.efforts[0, 5])

    assert sim.positions[0, 5] < 0
    assert np.abs(torques).max() < 0.01 * np.pi + 0.02 * 2 * 1.1


def test_a_hinges_target_stays_continuous_while_its_link_target_turns_and_tilts():
    sim = Simulator(FOLDER / "pendulum.urdf")
    link, targets = sim.link_names[-1], []
    for angle in np.arange(0, 10, 0.05):
        pose = sim.link_poses([link], [angle])[0, 0]
        pose[3:] = (Rotation.from_quat(pose[3:]) * Rotation.from_rotvec([0.2, 0, 0.2])).as_quat()
        sim.set_link_targets({link: pose})
        targets.append(sim.joint_targets[0, 0])

    assert np.diff(targets) == pytest.approx(0.05, abs=0.02)


def test_a_rollout_with_link_tables_equals_setting_them_step_by_step():
    stepped, rolled = (
        free_body({"stiffness": 800, "damping": 60}, {"stiffness": 25, "damping": 1.5}) for _ in range(2)
    )
    poses = np.array([[0.001 * k, 0, 0, *turned(0.002 * k)[3:]] for k in range(50)])
    for pose in poses:
        stepped.set_link_targets({"body": pose})
        stepped.step()
    rolled.rollout(np.zeros((50, 6)), link_targets={"body": poses})

    assert rolled.positions == pytest.approx(stepped.positions, abs=1e-12)


def test_a_given_joint_velocity_carries_the_link_targets_along():
    inferred, given = (
        free_body({"stiffness": 800, "damping": 60}, {"stiffness": 25, "damping": 1.5}) for _ in range(2)
    )
    velocity = np.array([0.3, 0, -0.1, 0, 0.5, 0])
    targets = np.arange(1, 101)[:, None] * 1e-3 * velocity
    inferred.set_target_velocity(velocity)

    expected = inferred.rollout(targets).positions
    assert given.rollout(targets, velocities=np.tile(velocity, (100, 1))).positions == pytest.approx(
        expected, abs=1e-9
    )

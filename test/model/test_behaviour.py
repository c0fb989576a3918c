"""Awkward files and the bundled examples, simulated with no tuning."""

import math

import numpy as np
import pytest
from model.files import LIMIT, joint, link, pendulum, robot
from support.files import EXAMPLE_ROBOTS

from pose_sim import Simulator
from pose_sim.model import load_model
from pose_sim.model.bundled import BUNDLED_ROBOTS

SAG = 1e-3  # What automatic gains promise.


def move(sim, seconds=1.0, **goals):
    """Ramps some joints to their goals, and lets them settle."""
    goal = sim.joint_targets[0]
    for name, position in goals.items():
        goal[sim.dofs(name)] = position
    sim.rollout(np.linspace(sim.joint_targets[0], goal, round(seconds / sim.time_step)))
    sim.step(2000)
    return dict(zip(sim.joint_names, sim.positions[0], strict=False))


def test_a_file_with_no_inertials_tracks():
    links = (link(name, None) for name in ("base", "upper", "fore"))
    sim = Simulator(robot(*links, joint("shoulder", "base", "upper"), joint("elbow", "upper", "fore")))
    assert move(sim, shoulder=0.5, elbow=-1) == pytest.approx({"shoulder": 0.5, "elbow": -1}, abs=SAG)


def test_every_joint_moves_with_massless_links_between_joints_and_at_a_tip():
    urdf = pendulum(
        *(link("hand"), link("tip", 0, (0, 0, 0)), joint("yaw", "arm", "hand", axis="0 0 1", xyz="0 0 0")),
        joint("roll", "hand", "tip", axis="1 0 0"),
        arm=link("arm", None),
    )
    goals = {"pivot": 0.5, "yaw": -0.7, "roll": 1.0}
    assert move(Simulator(urdf), **goals) == pytest.approx(goals, abs=SAG)


def test_tiny_fingers_on_a_heavy_arm_are_stable_and_their_followers_follow():
    def finger(name):
        return link(name, 0.005, (3.5e-7,) * 3).replace('xyz="0.2 0 0"', 'xyz="0.005 0 0"')

    urdf = pendulum(
        *map(finger, ("left", "right", "pad")),
        joint("grip", "arm", "left"),
        joint("mirror", "arm", "right", inside=LIMIT + '<mimic joint="grip" multiplier="-3"/>'),
        joint("tilt", "left", "pad", "continuous", '<mimic joint="grip" offset="0.1"/>', xyz="0.02 0 0"),
        arm=link("arm", 10, (0.1, 0.2, 0.2)),
    )
    sim = Simulator(urdf)
    ends = move(sim, pivot=0.5, grip=0.8)
    assert (ends["pivot"], ends["grip"]) == pytest.approx((0.5, 0.8), abs=SAG)
    assert (ends["mirror"], ends["tilt"]) == pytest.approx((-3 * ends["grip"], ends["grip"] + 0.1), abs=1e-9)
    assert np.abs(sim.velocities).max() < 1e-6


@pytest.mark.parametrize("name", ["double_pendulum_simple", "kinova", "solo12", "talos_left_arm"])
def test_real_robots_rest(name):
    sim = Simulator(next(EXAMPLE_ROBOTS.rglob(f"{name}.urdf")))
    start = sim.positions
    sim.step(3000)
    assert sim.positions == pytest.approx(start, abs=SAG)


@pytest.mark.parametrize("name", BUNDLED_ROBOTS)
def test_bundled_robots_need_no_repair_and_carry_their_load(name):
    sim = Simulator(name)
    assert not sim.notes
    for joint_name, load in sim.joint_loads.items():
        assert np.all(load.gravity_effort < sim.model.settings.joints[joint_name].effort_limit)


def test_a_configuration_or_a_file_of_that_name_replaces_the_bundled_one(tmp_path, monkeypatch):
    assert load_model("four_bar").extra_joints
    assert not load_model("four_bar", {"time_step": 0.002}).extra_joints
    monkeypatch.chdir(tmp_path)
    (tmp_path / "four_bar").write_text(pendulum())
    assert list(load_model("four_bar").joint) == ["pivot"]


def test_the_four_bars_rocker_is_where_the_triangle_puts_it():
    def rocker_angle(crank):
        diagonal = complex(0.08 * math.cos(crank) - 0.28, 0.08 * math.sin(crank))
        corner = math.acos((abs(diagonal) ** 2 + 0.2**2 - 0.26**2) / (2 * 0.2 * abs(diagonal)))
        return np.angle(diagonal) % math.tau - corner

    ends = move(Simulator("four_bar"), 2.0, crank_joint=8.0)
    assert ends["crank_joint"] == pytest.approx(8.0, abs=SAG)
    assert ends["rocker_joint"] == pytest.approx(
        rocker_angle(ends["crank_joint"]) - rocker_angle(0), abs=1e-6
    )


def test_the_linkage_grippers_pads_close_in_parallel():
    sim = Simulator("linkage_gripper")
    move(sim, finger_joint=0.5)
    for side, sign in (("left", 1), ("right", -1)):
        pose = sim.link_pose(f"{side}_finger")[0]
        assert pose[0] == pytest.approx(sign * 0.06 * (1 - math.sin(0.5)), abs=0.06 * SAG)
        assert pose[3:6] == pytest.approx([0, 0, 0], abs=1e-5)


def test_the_hanging_box_is_carried_and_falls_when_released():
    sim = Simulator("hanging_box")
    move(sim, joint1=0.8, joint2=0.1)
    assert sim.link_pose("box/base")[0, :3] == pytest.approx(sim.link_pose("tool")[0, :3], abs=1e-6)
    sim.enable_extra_joint("grasp", False)
    sim.step(500)
    assert sim.velocities[0, sim.dofs("box/floating_base")][2] == pytest.approx(-9.81 * 0.5, abs=1e-3)


def test_the_backlash_arms_play_shows_only_behind_the_motor_side_encoder():
    ends = move(Simulator("backlash_arm"), shoulder=0.3, elbow=0.2)
    assert ends == pytest.approx({"shoulder": 0.3 - 0.01, "elbow": 0.2}, abs=1e-4)  # A few encoder counts.

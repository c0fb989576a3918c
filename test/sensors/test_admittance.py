"""The bundled arm under the admittance controller of the wiping example."""

import math
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from control_msgs.msg import AdmittanceControllerState
from moveit.rig import Rig, result
from pytest import approx
from ros.stepped import Stepped, pose_of
from sensor_msgs.msg import MultiDOFJointState
from sensors.messages import wrench_in, wrench_stamped
from support.files import ROOT
from support.graph import trajectory
from trajectory_msgs.msg import JointTrajectoryPoint

from pose_sim.control.controllers.controller import Status
from pose_sim.control.controllers.files import ParameterFile
from pose_sim.control.controllers.substitutions import Substitutions
from pose_sim.control.setpoints.spline import POSES
from pose_sim.errors import CommandError

FILES = ROOT / "examples/wiping"
JOINTS = [f"joint{number}" for number in range(1, 8)]
START = [0, 0.4, 0, 1.4, 0, 1.3416, 0]
STIFFNESS = np.array([400.0, 800.0, 1600.0, 20.0, 30.0, 40.0])
SPRINGS = {
    "selected_axes": [True] * 6,
    "mass": [4.0, 4.0, 4.0, 0.2, 0.2, 0.2],
    "stiffness": STIFFNESS.tolist(),
    "damping_ratio": [0.8] * 6,
    "joint_damping": 5.0,
}


def arm(changes=None, config=None, springs=SPRINGS):
    file = ParameterFile(FILES / "controllers.yaml", Substitutions({}))
    front, admittance, broadcaster = map(file.declaration, file.names())
    parameters = {f"admittance.{key}": value for key, value in springs.items()} | (changes or {})
    admittance = replace(admittance, parameters=admittance.parameters | parameters)
    broadcaster = replace(broadcaster, parameters=broadcaster.parameters | {"offset.force.x": 4.0})
    rig = Rig(front, admittance, broadcaster, robot="arm", config=config)
    rig.admittance, rig.rest = rig.manager.controllers.get(admittance.name), rig.sim.link_pose("hand")[0]
    return rig


def displacement(rig):
    return POSES.difference(rig.sim.link_pose("hand")[0], rig.rest)


def test_the_arm_yields_to_a_push_by_force_over_stiffness(graph):
    data = yaml.safe_load((FILES / "controllers.yaml").read_text())
    data["admittance_controller"]["ros__parameters"]["admittance"] = SPRINGS
    data["controller_manager"]["ros__parameters"]["update_rate"] = 100
    file = graph.file("controllers.yaml", yaml.safe_dump(data))
    node = Stepped(graph, "arm", controllers=file, command_timeout=0)
    poses = graph.listen(MultiDOFJointState, "pose_sim/link_poses")
    status = graph.listen(AdmittanceControllerState, "admittance_controller/status")

    def hand():
        message = node.now(poses)
        return np.array(pose_of(message.transforms[message.joint_names.index("hand")]))

    rest, force = hand(), np.array([10, -20, 30])
    node.send("wrench", wrench_stamped("hand", [-10, -20, -30, 0, 0, 0]))  # Its x and z point back and down.
    node.run(1.5)
    assert hand()[:3] - rest[:3] == approx(force / STIFFNESS[:3], rel=0.02)
    told = status.until(
        lambda each: (
            each.wrench_base.header.stamp.nanosec == 500_000_000 and each.wrench_base.header.stamp.sec
        )
    )
    assert wrench_in(told.wrench_base)[:3] == approx(force, rel=0.02)
    assert pose_of(told.admittance_position.transform)[:3] == approx(hand()[:3] - rest[:3])

    node.send("wrench", wrench_stamped("hand", np.zeros(6)))
    graph.publish("arm_controller/joint_trajectory", trajectory(JOINTS, [(0.5, [0.2, *START[1:]])]))
    graph.publish("admittance_controller/joint_references", JointTrajectoryPoint(positions=[0.0] * 7))
    node.run(1.5)
    assert hand()[:3] == approx([rest[0] * math.cos(0.2), rest[0] * math.sin(0.2), rest[2]], abs=2e-4)
    assert "joint_references: The controller is chained" in node.process.output


def test_it_turns_by_torque_over_stiffness_and_only_along_selected_axes():
    rig, wrench = (
        arm({"admittance.selected_axes": [False, True, True, True, True, False]}),
        [9, 9, 9, 1, 2, 0.1],
    )
    rig.sim.set_wrench("hand", wrench)
    rig.run(2)

    assert displacement(rig) == approx(wrench / STIFFNESS * [0, 1, 1, 1, 1, 0], rel=0.02, abs=1e-4)


def test_its_stiffness_is_in_the_control_frame():
    rig = arm({"control.frame.id": "link1"}, {"joints": {"joint1": {"initial_position": math.pi / 2}}})
    rig.sim.set_wrench("hand", [0, 8, 0, 0, 0, 0])  # Along that link's x.
    rig.run(2)
    assert displacement(rig)[:3] == approx([0, 8 / STIFFNESS[0], 0], abs=1e-4)


def test_the_tools_weight_points_down_the_fixed_world_frame():
    tilted = {"gravity": [-9.81 * math.sin(START[1]), 0, -9.81 * math.cos(START[1])]}
    rig = arm({"fixed_world_frame.frame.id": "link2"}, tilted)
    rig.run(0.5)

    assert displacement(rig) == approx(np.zeros(6), abs=1e-5)


def test_a_step_of_force_gives_the_motion_of_a_damped_mass():
    ideal = {"admittance.joint_damping": 0.0, "ft_sensor.filter_coefficient": 1.0, "kinematics.alpha": 1e-6}
    rig = arm({**ideal, "admittance.mass": [100.0] * 6, "admittance.damping_ratio": [1.0] * 6})
    rig.admittance.set_wrench("", np.array([-4.0, 0, 0, 0, 0, 0]))
    frequency = math.sqrt(STIFFNESS[0] / 100)
    for time in (0.5, 1.0, 1.5):
        rig.run(0.5)
        expected = 0.01 * (1 - (1 + frequency * time) * math.exp(-frequency * time))
        assert displacement(rig)[0] == approx(expected, abs=1e-4)  # The hand's own 0.7 kg is 1% of the mass.


def test_it_reads_through_a_broadcaster_and_takes_references_of_its_own():
    rig = arm({"ft_sensor.name": "force_torque_sensor_broadcaster/wrist"})
    rig.manager.switch([], ["arm_controller"], "strict")
    rig.admittance.set_positions([*START[:6], 0.1])
    rig.run(2)

    # The broadcaster's offset is along the hand's x, which points back.
    assert displacement(rig)[:3] == approx([-0.01 * math.cos(0.1), 0.005 * math.sin(0.1), 0], abs=1e-4)
    with pytest.raises(CommandError, match="6 values for 7 joints"):
        rig.admittance.set_positions(START[:6])
    with pytest.raises(CommandError, match="'tool', and not the sensor's, 'hand'"):
        rig.admittance.set_wrench("tool", np.zeros(6))


def test_a_cancelled_goal_does_not_take_the_offset_twice():
    rig = arm()
    rig.sim.set_wrench("hand", [8, 0, 0, 0, 0, 0])
    goal = rig.start((9, START), joints=JOINTS)
    rig.run(1)
    rig.controller.cancel(goal)
    rig.run(1)

    assert displacement(rig)[0] == approx(8 / STIFFNESS[0], rel=0.02)


def test_an_unstable_admittance_stops_and_says_so(caplog):
    rig = arm({"admittance.mass": [1e-4] * 6})
    goal = rig.start((9, START), joints=JOINTS)
    rig.sim.set_wrench("hand", [8, 0, 0, 0, 0, 0])
    rig.run(1)

    assert result(goal).status is Status.ABORTED
    assert "admittance_controller stopped. The admittance is unstable" in caplog.text
    assert np.abs(rig.sim.velocities).max() < 1e-6


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ft_sensor.frame.id": "hnad"}, "ft_sensor.frame.id, 'hnad', is no link. Did you mean 'hand'?"),
        ({"joints": ["joint1", "elbow"]}, "No joint 'elbow'"),
        ({"kinematics.base": "tool"}, "none of its joints is between 'tool' and 'hand'"),
        ({"admittance.mass": [0.0] * 6}, "admittance.mass must be from 0.0001"),
        ({"admittance.selected_axes": [1] * 6}, "must be 6 of true or false"),
    ],
)
def test_a_bad_controller_is_named_and_the_one_in_front_takes_the_drives(changes, cause):
    rig = arm(changes)

    assert cause in rig.manager.warnings[0]
    assert "'arm_controller' is not chained" in rig.manager.warnings[1]
    assert [each.state for each in rig.manager.controllers.values()] == ["active"] * 2


def test_the_table_bears_the_force_that_is_asked_for():
    rig = arm(config=FILES / "table.yaml", springs={})
    rig.admittance.set_wrench("hand", np.array([0, 0, 20.0, 0, 0, 0]))
    rig.run(1.5)

    assert rig.sim.contact_wrench("table")[0, 2] == approx(-20, abs=0.05)


def test_the_wiping_example_holds_its_force(graph):
    quickly = ["--ros-args", "-p", "real_time_factor:=0", "-p", "publish_clock:=true"]
    example = graph.start([sys.executable, ROOT / "examples/wipe_table.py", "--laps=1", *quickly])

    assert example.wait() == 0, example.output
    least, most, count = map(float, re.search(r"with (\S+) to (\S+) N, over (\d+)", example.output).groups())
    assert 19 < least < most < 21
    assert count > 500

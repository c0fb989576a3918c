"""Extra joints, other bodies and backlash, between real processes."""

import numpy as np
import pytest
from ros.stepped import Stepped, pose_of
from ros.world import Entities
from sensor_msgs.msg import JointState
from simulation_interfaces.msg import Result
from std_msgs.msg import String
from support.graph import by_name, trajectory

from pose_sim import Simulator
from pose_sim.paths import bundled
from pose_sim.ros.node.frames import LATCHED

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage


def test_a_box_is_picked_up_carried_and_released_by_a_parameter(graph):
    node = Stepped(graph, "hanging_box", **{"extra_joints.grasp.enabled": False})
    frames, peer = graph.listen(TFMessage, "/tf"), Simulator("arm")

    def box():
        message = frames.until(
            lambda each: (
                abs(each.transforms[0].header.stamp.nanosec / 1e9 - node.time % 1) < 1e-6
                and each.transforms[0].header.stamp.sec == int(node.time)
            )
        )
        (transform,) = message.transforms
        assert (transform.header.frame_id, transform.child_frame_id) == ("base_link", "box/base")
        return np.array(pose_of(transform.transform))

    def extra_load(state):
        return by_name(state, "effort")["joint2"] - peer.inverse_dynamics(np.array(state.position))[0, 1]

    start = box()
    node.run(0.1)
    assert box()[2] < start[2] - 0.04  # With no table to lie on, it falls.
    assert graph.set_parameters({"extra_joints.grasp.enabled": True}).successful
    node.run(2)
    np.testing.assert_allclose(box()[:3], start[:3], atol=2e-3)

    node.send("joint_trajectory", trajectory(["joint1"], [(1, [np.pi / 2])]))
    carrying = node.run(3)
    np.testing.assert_allclose(box()[:3], [0, start[0], start[2]], atol=2e-3)
    assert extra_load(carrying) == pytest.approx(-9.81 * box()[1], rel=1e-3)  # Of 1 kg, at that reach.

    assert graph.set_parameters({"extra_joints.grasp.enabled": False}).successful
    assert extra_load(node.run(1)) == pytest.approx(0, abs=1e-3)
    assert box()[2] == pytest.approx(start[2] - 9.81 / 2, abs=0.01)
    assert "<robot" in graph.listen(String, "box/robot_description", LATCHED).latest.data


def test_a_floating_body_is_put_anywhere_with_any_twist(graph):
    node, world = Stepped(graph, "hanging_box", **{"extra_joints.grasp.enabled": False}), Entities(graph)
    pose, twist = [1, 2, 3, 0.5, 0.5, 0.5, 0.5], [1, 0, 0, 0.1, 0.2, 0.3]

    assert world.names == ["arm", "box"]
    assert world.set("box", pose, twist).result == Result.RESULT_OK
    assert (world.pose("box"), world.twist("box")) == (pytest.approx(pose), pytest.approx(twist))
    node.run(0.1)
    assert world.twist("box")[:3] == pytest.approx([1, 0, -0.981], abs=1e-3)  # It turns too.


def test_a_motor_side_encoder_differs_from_joint_states_by_the_play(graph):
    node = Stepped(graph, "backlash_arm")
    encoders = graph.listen(JointState, "pose_sim/encoders")
    true, read = by_name(node.run(5)), by_name(node.now(encoders))

    play, count = (
        graph.get_parameter(f"joints.shoulder.{key}") for key in ("backlash", "encoder.resolution")
    )
    assert abs(true["shoulder"] - read["shoulder"]) == pytest.approx(play, abs=count + 1e-6)
    assert true["elbow"] == pytest.approx(read["elbow"], abs=count + 1e-6)  # This one reads the output.


def test_an_added_ground_sets_the_base_free(graph):
    node = Stepped(graph, str(bundled("urdf", "box.urdf")), add_ground=True, **{"ground.friction": 0.5})
    frames = graph.listen(TFMessage, "/tf")
    node.run(0.01)

    (transform,) = frames.until(lambda message: message.transforms).transforms
    assert (transform.header.frame_id, transform.child_frame_id) == ("world", "base")
    assert (graph.get_parameter("ground.enabled"), graph.get_parameter("ground.friction")) == (True, 0.5)

    world, pose = Entities(graph), [1, 2, 3, 0.5, 0.5, 0.5, 0.5]
    assert world.set("box", pose).result == Result.RESULT_OK
    assert world.pose("box") == pytest.approx(pose)

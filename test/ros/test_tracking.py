"""A UR5 with no configuration, commanded from another process."""

import math

import numpy as np
import pinocchio
import pytest
from geometry_msgs.msg import TwistStamped
from ros.stepped import Stepped, pose_of, pose_stamped, values
from sensor_msgs.msg import JointState, MultiDOFJointState
from support.graph import Graph, by_name, seconds, set_seconds, trajectory
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from pose_sim import rotations
from pose_sim.ros.node.messages import MAX_POINTS, to_twist, twist_of
from pose_sim.ros.node.outputs import to_transform

READY = np.array([0.0, -1.2, 1.4, -1.7, -1.5, 0.0])
PAN, LIFT = "shoulder_pan_joint", "shoulder_lift_joint"


@pytest.fixture(scope="module")
def process(ur5):
    with Graph() as graph:
        yield Stepped(graph, ur5)


@pytest.fixture
def node(process):
    assert process.graph.set_parameters(
        {"hold": "first_order", "publish_rate": 100, "target_orientation": True}
    ).successful
    process.reset()
    return process


@pytest.fixture(scope="module")
def peer(ur5):
    return pinocchio.buildModelFromUrdf(str(ur5))


def tool_pose(peer, positions, link="tool0"):
    data = peer.createData()
    pinocchio.framesForwardKinematics(peer, data, np.array(positions))
    return pinocchio.SE3ToXYZQUAT(data.oMf[peer.getFrameId(link)])


def link_targets(links, *points):
    message = MultiDOFJointTrajectory(joint_names=links)
    for time, poses in points:
        transforms = [to_transform([float(value) for value in pose]) for pose in poses]
        message.points.append(MultiDOFJointTrajectoryPoint(transforms=transforms))
        set_seconds(message.points[-1].time_from_start, time)
    return message


def stream(node, motion, duration):
    """Sends 50 Hz samples, with the joints in a new order each time."""
    start, rng = node.time, np.random.default_rng(0)
    for _ in range(round(duration * 50)):
        order = rng.permutation(6)
        node.send(
            "joint_trajectory",
            trajectory(np.array(node.names)[order].tolist(), [(0, motion(node.time - start)[order])]),
        )
        node.run(0.02)
    return start


def wave(time):
    return 0.2 * (1 - math.cos(3 * time)) * np.array([1, -1, 0.8, 0.6, -0.4, 1.2])


def test_a_shuffled_stream_is_followed_within_5_mrad(node):
    start = stream(node, wave, 1.2)

    errors = [state.position - wave(seconds(state.header.stamp) - start) for state in node.states.messages]
    assert len(errors) >= 120
    assert np.abs(errors).max() < 5e-3


def test_each_order_of_hold_has_a_smaller_setpoint_error(node):
    setpoints, errors = node.graph.listen(JointState, "pose_sim/setpoints"), []
    for hold in ("zero_order", "first_order", "second_order"):
        assert node.graph.set_parameters({"hold": hold}).successful
        node.reset()
        node.now(setpoints)
        start = stream(node, wave, 0.3)
        node.now(setpoints)
        timed = [(seconds(each.header.stamp) - start, each.position) for each in setpoints.messages]
        errors.append(max(np.abs(position - wave(time)).max() for time, position in timed if time > 0.05))

    assert errors[0] > 3 * errors[1] > 9 * errors[2]


def test_held_out_level_for_a_minute_it_neither_sags_nor_creeps_and_reports_gravity(node, peer):
    shares = node.graph.listen(JointState, "pose_sim/controller_efforts")
    assert node.graph.set_parameters({"publish_rate": 1}).successful
    early, late = node.run(2), node.run(58)

    gravity = pinocchio.computeGeneralizedGravity(peer, peer.createData(), np.array(late.position))
    assert np.abs(late.position).max() < 1e-3
    np.testing.assert_allclose(late.position, early.position, atol=1e-8)
    np.testing.assert_allclose(late.effort, gravity, atol=0.01)
    np.testing.assert_allclose(node.now(shares).effort, gravity, atol=0.01)


def test_a_jump_overshoots_by_under_10_mrad(node):
    node.send("joint_trajectory", trajectory(node.names, [(0, READY)]))
    final = node.run(3)

    beyond = (np.array([state.position for state in node.states.messages]) - READY) * np.sign(READY)
    assert beyond.max() < 0.01
    np.testing.assert_allclose(final.position, READY, atol=1e-3)


@pytest.mark.parametrize("topic", ["target_pose", "link_targets"])
def test_a_link_target_is_reached_within_1_mm(node, peer, topic):
    poses = node.graph.listen(MultiDOFJointState, "pose_sim/link_poses")
    node.send("joint_trajectory", trajectory(node.names, [(1, READY)]))
    node.run(2)
    goal = tool_pose(peer, READY + 0.3)
    node.send(topic, pose_stamped(goal) if topic == "target_pose" else link_targets(["tool0"], (1, [goal])))

    reached = tool_pose(peer, node.run(3).position)
    assert np.linalg.norm(reached[:3] - goal[:3]) < 1e-3
    assert abs(reached[3:] @ goal[3:]) > math.cos(0.5e-3)
    published = node.now(poses)
    assert published.header.frame_id == "world"
    np.testing.assert_allclose(
        pose_of(published.transforms[published.joint_names.index("tool0")])[:3], reached[:3], atol=1e-9
    )


def test_a_pose_may_be_given_in_any_links_frame(node, peer):
    node.send("joint_trajectory", trajectory(node.names, [(1, READY)]))
    start = tool_pose(peer, node.run(2).position)
    forward = [0, 0, 0.05, 0, 0, 0, 1]
    node.send("target_pose", pose_stamped(forward, "tool0"))

    reached = tool_pose(peer, node.run(2).position)
    np.testing.assert_allclose(reached[:3], rotations.compose(start, forward)[:3], atol=1e-4)


def twist_stamped(linear, frame=""):
    message = TwistStamped(twist=to_twist(np.r_[linear, 0, 0, 0]))
    message.header.frame_id = frame
    return message


def test_a_twist_is_in_its_frames_axes_and_lapses(node, peer):
    node.send("joint_trajectory", trajectory(node.names, [(1, READY)]))
    start = tool_pose(peer, node.run(2).position)
    node.send("target_twist", twist_stamped([0, 0, 0.1], "tool0"))

    reached = tool_pose(peer, node.run(2).position)
    np.testing.assert_allclose(reached[:3], rotations.compose(start, [0, 0, 0.05, 0, 0, 0, 1])[:3], atol=1e-4)


def test_a_position_alone_is_reached_and_one_out_of_reach_is_reported(node, peer):
    errors = node.graph.listen(TwistStamped, "pose_sim/target_error")
    assert node.graph.set_parameters({"target_orientation": False}).successful
    edge = [0.94, 0, 0.089, 0, 1, 0, 0]  # Only an arm that points there gets so far.
    node.send("target_pose", pose_stamped(edge))
    np.testing.assert_allclose(tool_pose(peer, node.run(4).position)[:3], edge[:3], atol=1e-3)

    far = [2, 0, 0.5, 0, 0, 0, 1]
    node.send("target_pose", pose_stamped(far))
    left = far[:3] - tool_pose(peer, node.run(4).position)[:3]
    np.testing.assert_allclose(twist_of(node.now(errors).twist), [*left, 0, 0, 0], atol=1e-9)
    health = node.health.until(lambda message: values(message).get("unreached/tool0") == "out of reach")
    assert f"is {1e3 * np.linalg.norm(left):.1f} mm" in health.status[0].message


def test_a_run_stepped_by_hand_repeats_exactly(node, peer):
    runs = []
    for _ in range(2):
        node.reset()
        node.send(
            "joint_trajectory", trajectory([LIFT], [(0.1, [-0.1]), (0.3, [-0.5])], stamp=node.time + 0.05)
        )
        command = JointState(name=[PAN], velocity=[0.3])
        set_seconds(command.header.stamp, node.time + 0.1)
        node.send("joint_commands", command)
        runs.append(node.run(0.8).position)

    np.testing.assert_allclose(
        *runs, rtol=0, atol=1e-12
    )  # The two start at different times, which round apart.
    assert runs[0][0] > 0.14


def test_joint_commands_skip_nan_and_mix_kinds(node):
    assert node.graph.set_parameters({"lapse_on_silence": True}).successful
    nan = math.nan
    node.send(
        "joint_commands", JointState(name=node.names[:3], position=[nan, -0.2, nan], velocity=[0.5, nan, nan])
    )
    state = node.run(0.49)

    assert state.velocity[0] == pytest.approx(0.5, abs=5e-3)
    np.testing.assert_allclose(state.position[1:3], [-0.2, 0], atol=0.01)
    assert abs(node.run(1).velocity[0]) < 1e-3


UP = [0.3, 0.1, 0.5, 0, 0, 0, 1]
BAD = [
    (
        "joint_trajectory",
        trajectory([PAN, LIFT], [(0, [0, math.nan])]),
        f"Point 0 has nan in its positions for '{LIFT}'",
    ),
    ("joint_trajectory", trajectory([PAN], [(0, [0], [math.inf])]), "inf in its velocities"),
    ("joint_trajectory", trajectory([PAN], [(0, [1e300])]), "1e+300"),
    ("joint_trajectory", trajectory([PAN, LIFT], [(0, [0, 0]), (1, [0])]), "Point 1 has 1 positions for 2"),
    ("joint_trajectory", trajectory([PAN, "elbow"], [(0, [0, 0])]), "Did you mean 'elbow_joint'"),
    ("joint_trajectory", trajectory([PAN, PAN], [(0, [0, 0])]), "named twice"),
    ("joint_trajectory", trajectory([PAN], [(0, [0]), (1, [0]), (1, [1])]), "Point 2 is at 1 s"),
    ("joint_trajectory", trajectory([PAN], [(2, [0]), (1, [0])]), "Point 1 is at 1 s"),
    ("joint_trajectory", trajectory([PAN], []), "no points"),
    ("joint_trajectory", trajectory([PAN], [(0, [0])], stamp=1.7e9), "use_sim_time"),
    ("joint_commands", JointState(name=[PAN], position=[0.0, 0.0]), "2 values of position for 1"),
    ("joint_commands", JointState(name=[PAN], effort=[math.inf]), "is inf"),
    ("target_pose", pose_stamped([0.3, 0, 0.5, 0, 0, 0, 0]), "zero quaternion"),
    ("target_pose", pose_stamped([math.nan, *UP[1:]]), "nan in its poses"),
    ("target_pose", pose_stamped(UP, "table"), "No frame 'table'"),
    ("target_twist", twist_stamped([0, math.inf, 0]), "The linear velocity's y is inf"),
    ("target_twist", twist_stamped([0, 0, 0], "shelf"), "No frame 'shelf'"),
    ("link_targets", link_targets(["tool0", "hand"], (0, [UP, UP])), "No link 'hand'"),
    ("link_targets", link_targets(["tool0", "tool0"], (0, [UP, UP])), "Link 'tool0' is named twice"),
    ("link_targets", link_targets(["tool0"], (0, [UP, UP])), "2 transforms for 1"),
]


def test_bad_messages_are_dropped_whole_logged_and_counted_while_the_motion_goes_on(node):
    node.send("joint_trajectory", trajectory([PAN], [(1, [0.5])]))
    node.run(0.5)
    for topic, message, cause in BAD:
        node.send(topic, message)
        node.graph.wait(lambda cause=cause: cause in node.process.output, cause)

    node.health.until(lambda message: values(message)["refused_commands"] == str(len(BAD)))
    assert by_name(node.run(1))[PAN] == pytest.approx(0.5, abs=1e-3)


def test_too_many_points_are_refused_by_the_limit(node):
    message = trajectory([PAN], [(0, [0])])
    message.points *= MAX_POINTS + 1
    node.send("joint_trajectory", message)

    node.graph.wait(lambda: f"over the limit of {MAX_POINTS}" in node.process.output, "the refusal")

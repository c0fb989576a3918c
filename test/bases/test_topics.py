"""Bases on the graph: a paused node, stepped by hand."""

import math

import numpy as np
import pytest
from bases.cart import CART, CORNERS, RADIUS, WHEELBASE, file_text, kind
from control_msgs.msg import MecanumDriveControllerState, SteeringControllerStatus
from control_msgs.srv import SetOdometry
from controller_manager_msgs.srv import SwitchController
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from ros.stepped import Stepped, pose_of, values
from std_srvs.srv import Empty
from support.graph import Graph, by_name, seconds, set_seconds
from tf2_msgs.msg import TFMessage

from pose_sim import rotations

CRATE = [2.0, 1.0, 0.1, 0.0, 0.0, 0.0, 1.0]


def twist(x=0.0, y=0.0, yaw=0.0):
    return Twist(linear=Vector3(x=x, y=y), angular=Vector3(z=yaw))


def stamped(*components, at=0.0):
    message = TwistStamped(twist=twist(*components))
    set_seconds(message.header.stamp, at)
    return message


def pose(odometry):
    position, rotation = odometry.pose.pose.position, odometry.pose.pose.orientation
    return np.array([position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w])


def planar(odometry):
    return odometry.twist.twist.linear.x, odometry.twist.twist.linear.y, odometry.twist.twist.angular.z


class Base(Stepped):
    def __init__(self, graph, robot, config=None, **parameters):
        super().__init__(graph, robot, config, **parameters)
        self.truth = graph.listen(Odometry, "pose_sim/ground_truth")
        self.tf = graph.listen(TFMessage, "/tf")

    def drive(self, topic, message, duration):
        for _ in range(round(duration / 0.4)):
            self.graph.publish(topic, message)
            self.run(0.4)

    def switch(self, activate=(), deactivate=()):
        request = SwitchController.Request(activate_controllers=activate, deactivate_controllers=deactivate)
        assert self.graph.call(SwitchController, "controller_manager/switch_controller", request).ok

    def tree(self, *frames):
        """The present parent and pose of each frame, once these have come. None has two parents."""

        def present():
            sent = [each for message in self.tf.messages for each in message.transforms]
            now = [each for each in sent if abs(seconds(each.header.stamp) - self.time) < 1e-6]
            return now if {each.child_frame_id for each in now} >= set(frames) else None

        transforms = self.graph.wait(present, f"the frames {frames}")
        tree = {each.child_frame_id: (each.header.frame_id, pose_of(each.transform)) for each in transforms}
        assert len({(each.child_frame_id, each.header.frame_id) for each in transforms}) == len(tree)
        return tree

    def logged(self, text):
        self.graph.wait(lambda: text in self.process.output, f"{text!r} in the log")


@pytest.fixture(scope="module")
def rover_node():
    config = {"ground": {"friction": 0.1}, "objects": {"crate": {"box": [0.2] * 3, "pose": CRATE}}}
    with Graph() as graph:
        node = Base(graph, "rover", config, add_ground=True)
        node.odometry = graph.listen(Odometry, "base_controller/odom")
        yield node


@pytest.fixture
def rover(rover_node):
    """On a floor so smooth that it slips as it starts."""
    rover_node.reset()
    rover_node.run(0.01)  # Odometry comes in every other cycle.
    return rover_node


def test_odometry_drifts_and_every_frame_stays_where_it_truly_is(rover):
    rover.drive("cmd_vel", twist(0.6, 0.0, 0.5), 2.0)
    odometry, truth, tree = rover.now(rover.odometry), rover.now(rover.truth), rover.tree("odom", "crate")

    assert (odometry.header.frame_id, odometry.child_frame_id) == ("odom", "base_link")
    assert np.diag(odometry.pose.covariance.reshape(6, 6)).tolist() == [0.001] * 5 + [0.01]
    assert planar(odometry) == pytest.approx((0.6, 0, 0.5), abs=1e-3)
    assert np.linalg.norm(pose(odometry)[:2] - pose(truth)[:2]) > 0.05
    assert {frame: parent for frame, (parent, _) in tree.items()} == {
        "base_link": "odom",
        "odom": "world",
        "crate": "world",
    }
    assert tree["base_link"][1] == pytest.approx(pose(odometry))
    assert rotations.compose(tree["odom"][1], tree["base_link"][1]) == pytest.approx(pose(truth), abs=1e-9)
    assert tree["crate"][1] == pytest.approx(CRATE)


def test_a_base_stops_once_commands_cease_and_a_reset_forgets_everything(rover):
    rover.graph.publish("base_controller/cmd_vel", stamped(0.1, at=1e9))  # From a sender on wall time.
    rover.run(0.4)
    assert planar(rover.now(rover.odometry)) == pytest.approx((0.1, 0, 0), abs=1e-3)
    rover.run(0.6)
    assert planar(rover.now(rover.truth)) == pytest.approx((0, 0, 0), abs=1e-4)

    rover.drive("cmd_vel", twist(0.1), 0.4)
    rover.graph.publish("cmd_vel", twist(0.1))
    rover.reset()
    rover.run(0.29)
    assert pose(rover.now(rover.odometry)) == pytest.approx([0, 0, 0, 0, 0, 0, 1], abs=1e-5)


def test_bad_commands_are_dropped_and_the_last_good_one_stands(rover):
    rover.run(0.6)
    refused = int(values(rover.health.next())["refused_commands"])
    rover.graph.publish("base_controller/cmd_vel", stamped(0.1))
    for bad in (stamped(math.nan), stamped(0.5, math.inf), stamped(0.5, at=rover.time - 0.55)):
        rover.graph.publish("base_controller/cmd_vel", bad)
    rover.run(0.4)

    assert planar(rover.now(rover.odometry)) == pytest.approx((0.1, 0, 0), abs=1e-3)
    rover.health.until(lambda message: int(values(message)["refused_commands"]) == refused + 3)
    rover.logged("The twist's linear.x is nan")
    rover.logged("Its stamp is 0.55 s old")


def test_the_odometry_can_be_set_and_without_its_controller_the_base_is_in_the_world(rover):
    assert rover.graph.call(SetOdometry, "base_controller/set_odometry", SetOdometry.Request(x=3.0)).success
    assert not rover.graph.call(
        SetOdometry, "base_controller/set_odometry", SetOdometry.Request(y=math.nan)
    ).success
    rover.run(0.02)
    assert rover.tree("odom")["odom"][1][:2] == pytest.approx([-3, 0], abs=1e-3)

    rover.switch(deactivate=["base_controller"])
    rover.run(0.02)
    assert rover.tree("base_link")["base_link"][0] == "world"
    rover.switch(["base_controller"])


@pytest.fixture(scope="module")
def cart_node():
    """Its world is under its base. Of its controllers, the first has the wheels."""
    text = file_text(
        mecanum=kind("mecanum"),
        car=kind("ackermann"),
        lone=kind("bicycle"),
        centred=kind("husarion"),
        trike=kind("tricycle", enable_odom_tf=True, use_stamped_vel=False),
        skid=kind("diff_drive", tf_frame_prefix="one", cmd_vel_timeout=0.0, publish_limited_velocity=True),
    )
    with Graph() as graph:
        args = ["--ground", "--controllers", graph.file("controllers.yaml", text)]
        yield Base(graph, CART, args=args, world_under_base=True)


def only(node, name):
    node.switch(deactivate=["mecanum", "car", "trike", "skid", "centred"], activate=[name])
    node.reset()
    return node


def test_mecanum_wheels_that_turn_in_alternate_senses_go_sideways_with_no_yaw(cart_node):
    cart = only(cart_node, "mecanum")
    states = cart.graph.listen(MecanumDriveControllerState, "mecanum/controller_state")
    odometry = cart.graph.listen(Odometry, "mecanum/odometry")
    own_tf = cart.graph.listen(TFMessage, "mecanum/tf_odometry")
    cart.drive("mecanum/reference", stamped(0.0, 4 * RADIUS), 1.2)
    speeds, state = by_name(cart.now(cart.states), "velocity"), cart.now(states)

    assert [speeds[corner] for corner in CORNERS] == pytest.approx([-4, 4, -4, 4], abs=1e-4)
    assert planar(cart.now(cart.truth)) == pytest.approx((0, 0.2, 0), abs=1e-5)
    assert pose(cart.now(cart.truth))[[0, 5]] == pytest.approx(0, abs=1e-3)  # It slips as it starts.
    assert planar(cart.now(odometry)) == pytest.approx((0, 0.2, 0), abs=1e-5)
    assert (state.back_left_wheel_velocity, state.reference_velocity.linear.y) == pytest.approx(
        (4, 0.2), abs=1e-4
    )
    assert [(each.header.frame_id, each.child_frame_id) for each in own_tf.latest.transforms] == [
        ("odom", "centre")
    ]
    assert list(cart.tree("world")) == ["world"]


def test_a_steering_controller_reports_its_commands(cart_node):
    cart = only(cart_node, "car")
    states = cart.graph.listen(SteeringControllerStatus, "car/controller_state")
    cart.drive("car/reference", stamped(0.2, 0.0, 0.2), 0.8)
    state = cart.now(states)

    assert state.steering_angle_command == pytest.approx(np.arctan([0.4 / 1.15, 0.4 / 0.85]))
    assert state.steer_positions == pytest.approx(state.steering_angle_command, abs=0.005)
    assert state.traction_wheels_velocity == pytest.approx([4.6, 3.4], abs=0.02)


def test_a_tricycle_of_humble_takes_a_twist_and_resets_its_odometry(cart_node):
    cart = only(cart_node, "trike")
    odometry = cart.graph.listen(Odometry, "trike/odom")
    cart.drive("trike/cmd_vel", twist(0.1), 0.4)
    assert pose(cart.now(odometry))[0] == pytest.approx(0.04, abs=0.002)
    cart.graph.call(Empty, "trike/reset_odometry")
    odometry.until(lambda message: not pose(message)[0])


def test_a_publisher_of_the_other_type_is_pointed_out(cart_node):
    cart_node.graph.node.create_publisher(Twist, "lone/reference", 1)
    cart_node.logged(
        "/lone/reference takes TwistStamped, so the Twist that client publishes there is not heard"
    )


def test_with_a_prefix_the_tree_is_still_one_and_a_base_stops_when_its_publisher_goes(cart_node):
    cart = only(cart_node, "skid")
    limited = cart.graph.listen(TwistStamped, "skid/cmd_vel_out")
    publisher = cart.graph.publisher(TwistStamped, "skid/cmd_vel")
    cart.graph.publish("skid/cmd_vel", stamped(0.1))
    cart.run(1.0)
    tree = cart.tree("world", "one/base_link")

    assert cart.now(limited).twist.linear.x == 0.1
    assert {frame: parent for frame, (parent, _) in tree.items()} == {
        "one/base_link": "one/odom",
        "base_link": "one/base_link",
        "world": "base_link",
    }
    assert rotations.invert(tree["world"][1]) == pytest.approx(pose(cart.now(cart.truth)), abs=1e-9)
    cart.graph.node.destroy_publisher(publisher)
    cart.graph.wait(lambda: cart.run(0.1) and not cart.now(limited).twist.linear.x, "the base to stop")


def test_the_odometry_of_a_link_below_the_root_is_passed_on_to_the_root(cart_node):
    cart = only(cart_node, "centred")
    cart.run(0.1)
    parent, odom_from_root = cart.tree("base_link")["base_link"]

    assert parent == "odom"
    assert odom_from_root == pytest.approx([-WHEELBASE / 2, 0, 0, 0, 0, 0, 1], abs=1e-4)

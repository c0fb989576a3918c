"""Force sensors and IMUs on their topics, against closed forms."""

import math

import pytest
import yaml
from controller_manager_msgs.srv import ListHardwareInterfaces
from geometry_msgs.msg import WrenchStamped
from moveit.served import parameter_file
from pytest import approx
from ros.stepped import Stepped
from ros.world import xyz
from sensor_msgs.msg import Imu, JointState
from sensors.bench import FALLING, FORCE_TORQUE, IMU, bench
from sensors.messages import wrench_in, wrench_stamped, xyzw
from support.graph import Graph, by_name, trajectory

COVARIANCE = [0.1, 0.0, 0.0, 0.0, 0.2, 0.0, 0.0, 0.0, 0.3]
CONTROLLERS = {
    "cell": (FORCE_TORQUE, {"sensor_name": "cell", "frame_id": "tool"}),
    "lost": (IMU, {"sensor_name": "lost", "frame_id": "rimm"}),
    "rim": (IMU, {"sensor_name": "gyro", "frame_id": "rim", "static_covariance_orientation": COVARIANCE}),
    "weight": (IMU, {"sensor_name": "falling", "frame_id": "weight"}),
}


@pytest.fixture(scope="module")
def started():
    with Graph() as graph:
        file = graph.file("controllers.yaml", yaml.safe_dump(parameter_file(CONTROLLERS)))
        config = FALLING | {"sensors": {"cell": {"force": {"bias": 0}}}}
        node = Stepped(graph, bench(), config, controllers=file)
        node.cell = graph.listen(WrenchStamped, "cell/wrench")
        node.rim, node.weight = (graph.listen(Imu, f"{name}/imu") for name in ("rim", "weight"))
        for listener in (node.cell, node.rim, node.weight):
            node.now(listener)
        yield node


@pytest.fixture
def node(started):
    started.reset()
    return started


def read(node, listener, after):
    node.run(after)
    return node.now(listener)


def test_a_force_sensor_reads_the_tool_beyond_it(node):
    hanging = read(node, node.cell, 0.1)
    assert hanging.header.frame_id == "tool"
    assert wrench_in(hanging) == approx([0, 0, 9.81, 0, 0, 0], abs=1e-6)

    node.send("wrench", wrench_stamped("tool", [0, 0, -20, 0, 0, 0]))  # What it presses on pushes back.
    assert wrench_in(read(node, node.cell, 0.1)) == approx([0, 0, -10.19, 0, 0, 0], abs=1e-6)

    node.send("joint_trajectory", trajectory(["wrist"], [(0.5, [-math.pi / 2])]))
    assert wrench_in(read(node, node.cell, 1.5)) == approx([9.81, 0, 0, 0, 0.981, 0], abs=1e-6)


def test_an_imu_reads_gravity_at_rest_and_nothing_as_it_falls(node):
    level = read(node, node.rim, 0.5)

    assert (level.header.frame_id, list(level.orientation_covariance)) == ("rim", COVARIANCE)
    assert xyzw(level.orientation) == approx([0, 0, 0, 1])
    assert xyz(level.linear_acceleration) == approx([0, 0, 9.81])
    assert xyz(node.now(node.weight).linear_acceleration) == approx([0, 0, 0], abs=1e-9)


def test_an_imu_on_a_turntable_is_pulled_inwards(node):
    node.send("joint_commands", JointState(name=["turn"], velocity=[2.0]))
    angle = by_name(node.run(1))["turn"]
    turning = node.now(node.rim)

    assert xyz(turning.linear_acceleration) == approx([-2, 0, 9.81], abs=1e-6)
    assert xyz(turning.angular_velocity) == approx([0, 0, 2], abs=1e-6)
    assert xyzw(turning.orientation) == approx([0, 0, math.sin(angle / 2), math.cos(angle / 2)])


def test_a_bias_can_be_set_while_running(node):
    assert node.graph.set_parameters({"sensors.cell.force.bias": [1.0, 2.0, 3.0]}).successful
    biased = read(node, node.cell, 0.1)
    assert node.graph.set_parameters({"sensors.cell.force.bias": 0}).successful

    assert wrench_in(biased)[:3] == approx([1, 2, 12.81])


def test_a_sensor_in_an_unknown_frame_is_named_and_the_others_are_listed(node):
    listed = node.graph.call(ListHardwareInterfaces, "controller_manager/list_hardware_interfaces")
    names = {each.name for each in listed.state_interfaces}

    assert "'lost', 'rimm', is no link. Did you mean 'rim'?" in node.process.output
    assert {"cell/torque.z", "cell/cell/torque.z", "gyro/orientation.w"} <= names
    assert "lost/orientation.w" not in names

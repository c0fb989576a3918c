"""Under automatic gains, a joint moves at the speed it is given and stays where it is told to stay."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from physics.robots import link
from ros.robots import PENDULUM, WEIGHT
from ros.stepped import Stepped, values
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.graph import Graph, trajectory

CONTROLLERS = """
controller_manager:
  ros__parameters:
    forward: {type: velocity_controllers/JointGroupVelocityController}
forward:
  ros__parameters: {joints: [hinge]}
"""


@pytest.fixture(scope="module")
def process():
    with Graph() as graph:
        yield Stepped(graph, PENDULUM)


@pytest.fixture
def node(process):
    assert process.graph.set_parameters(
        {"joints.hinge.stiffness": "auto", "joints.hinge.damping": "auto"}
    ).successful
    process.reset()
    return process


@pytest.mark.parametrize("speed", [0.0, -0.01, 0.01])
def test_a_loaded_joint_moves_at_the_speed_it_is_given(node, speed):
    node.send("joint_commands", JointState(name=["hinge"], velocity=[speed]))
    state = node.run(10)

    assert state.position[0] == pytest.approx(10 * speed, abs=1e-4)
    assert state.effort[0] == pytest.approx(-WEIGHT * math.cos(state.position[0]), rel=1e-4)


def test_so_it_does_under_a_forward_controller(graph):
    node = Stepped(graph, PENDULUM, controllers=graph.file("controllers.yaml", CONTROLLERS))
    graph.publish("forward/commands", Float64MultiArray(data=[-0.01]))
    assert node.run(10).position[0] == pytest.approx(-0.1, abs=1e-4)

    graph.publish("forward/commands", Float64MultiArray(data=[0.0]))
    assert node.run(10).position[0] == pytest.approx(-0.1, abs=1e-4)


@pytest.mark.parametrize("topic", ["joint_trajectory", "joint_commands"])
def test_a_stream_that_asks_for_the_measured_position_does_not_walk_it_down(node, topic):
    """As MoveIt Servo does, under a twist of zero."""
    position = 0.0
    for _ in range(200):
        asked = JointState(name=["hinge"], position=[position])
        node.send(
            topic, asked if topic == "joint_commands" else trajectory(["hinge"], [(0.03, [position], [0])])
        )
        position = node.run(0.03).position[0]

    assert abs(position) < 1e-6


def test_configured_gains_keep_their_meaning(node):
    assert node.graph.set_parameters(
        {"joints.hinge.stiffness": 100.0, "joints.hinge.damping": 200.0}
    ).successful
    node.send("joint_commands", JointState(name=["hinge"], velocity=[0.0]))
    state = node.run(1)

    assert 200 * state.velocity[0] == pytest.approx(WEIGHT * math.cos(state.position[0]), rel=1e-4)


def test_an_effort_alone_is_all_that_the_joint_gets(node):
    node.send("joint_commands", JointState(name=["hinge"], effort=[-1.0]))
    state = node.run(0.1)

    assert state.effort[0] == -1.0
    assert state.position[0] > 0.05


@pytest.mark.parametrize(
    ("robot", "config", "key", "name", "sentence"),
    [
        (PENDULUM.replace('effort="30"', 'effort="2"'), None, "weak_joints", "hinge", "is too weak"),
        (
            f'<robot name="box">{link("box", 1.0)}</robot>',
            {"base": "floating"},
            "falling_joints",
            "floating_base",
            "fall for ever",
        ),
    ],
    ids=["weak drive", "falling body"],
)
def test_what_nothing_holds_is_in_the_log_and_the_diagnostics(graph, robot, config, key, name, sentence):
    node = Stepped(graph, robot, config)
    node.run(2)
    report = node.health.until(lambda message: values(message)[key] == name)

    assert report.status[0].level == DiagnosticStatus.WARN
    assert sentence in report.status[0].message
    assert sentence in node.process.output

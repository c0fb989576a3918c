"""Parameters, and what the outputs promise, on a small robot with the flaws of real files."""

import math

import pytest
from ros.robots import PENDULUM, WEIGHT
from ros.stepped import Stepped, values
from sensor_msgs.msg import JointState
from support.graph import Graph, by_name, trajectory

CONFIG = {"joints": {"hinge": {"encoder": {"noise": 0.01}}}}


@pytest.fixture(scope="module")
def process():
    with Graph() as graph:
        yield Stepped(graph, PENDULUM, CONFIG, **{"joints.wheel.armature": 1, "publish_rat": 5})


@pytest.fixture
def node(process):
    defaults = {
        "joints.hinge.stiffness": "auto",
        "joints.hinge.damping": "auto",
        "controller.gravity_compensation": False,
        "wrap_continuous_joints": True,
    }
    assert process.graph.set_parameters(defaults).successful
    process.reset()
    return process


def test_parameters_start_as_the_configuration_and_the_overrides_say(node):
    assert node.graph.get_parameter("joints.hinge.encoder.noise") == 0.01
    assert node.graph.get_parameter("joints.wheel.armature") == 1.0
    assert node.graph.get_parameter("tip_link") == "rim"
    assert "Guessed that the tip link is 'rim'" in node.process.output
    assert "no parameter 'publish_rat'. Did you mean 'publish_rate'?" in node.process.output


def test_a_soft_joint_sags_by_its_load_over_its_stiffness_unless_gravity_is_compensated(node):
    assert node.graph.set_parameters({"joints.hinge.stiffness": 20, "joints.hinge.damping": 5}).successful
    sag = node.run(6).position[0]
    assert 20 * sag == pytest.approx(WEIGHT * math.cos(sag), rel=1e-6)
    assert repr(node.graph.get_parameter("joints.hinge.stiffness")) == "20.0"

    assert node.graph.set_parameters({"controller.gravity_compensation": True}).successful
    assert node.run(6).position[0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("joints.hinge.damping", -1.0, "joints.hinge.damping"),
        ("joints.hinge.damping", math.nan, "nan"),
        ("joints.hinge.damping", "stiff", "stiff"),
        ("hold", "third_order", "third_order"),
        ("tip_link", "rin", "Did you mean 'rim'"),
        ("publish_rate", 0, "publish_rate"),
        ("time_step", 0.01, "read-only"),
        ("publish_clock", False, "read-only"),
    ],
)
def test_one_bad_value_refuses_the_whole_request(node, name, value, cause):
    result = node.graph.set_parameters({"joints.hinge.stiffness": 1.0, "command_timeout": 9.0, name: value})

    assert not result.successful
    assert cause in result.reason
    assert node.graph.get_parameter("command_timeout") == 0.5
    assert abs(node.run(1).position[0]) < 1e-3


def test_resting_on_a_limit_with_encoder_noise_joint_states_stays_inside_it(node):
    encoders = node.graph.listen(JointState, "pose_sim/encoders")
    node.now(encoders)
    node.send("joint_trajectory", trajectory(["hinge"], [(0, [1.0])]))
    node.run(2)
    node.now(encoders)

    assert max(state.position[0] for state in node.states.messages) == pytest.approx(0.7, abs=1e-9)
    assert all(state.position[0] <= 0.7 for state in node.states.messages)
    assert any(state.position[0] > 0.7 for state in encoders.messages)
    node.health.until(lambda message: values(message)["saturated_joints"] == "hinge")


def test_continuous_joints_wrap_in_joint_states_and_never_in_the_encoders(node):
    encoders = node.graph.listen(JointState, "pose_sim/encoders")
    node.send("joint_trajectory", trajectory(["wheel"], [(1, [7.0])]))

    assert by_name(node.run(3))["wheel"] == pytest.approx(7 - 2 * math.pi, abs=1e-3)
    assert by_name(node.now(encoders))["wheel"] == pytest.approx(7, abs=1e-3)
    assert node.graph.set_parameters({"wrap_continuous_joints": False}).successful
    assert by_name(node.run(0.01))["wheel"] == pytest.approx(7, abs=1e-3)


def test_a_short_array_is_for_the_joints_that_have_that_command_interface(node):
    node.send("joint_commands", JointState(name=["wheel", "hinge"], position=[-0.3], velocity=[2.0]))
    state = node.run(0.49)

    assert by_name(state)["hinge"] == pytest.approx(-0.3, abs=2e-3)
    assert by_name(state, "velocity")["wheel"] == pytest.approx(2.0, abs=1e-3)


def test_the_parameters_of_contact_can_be_set_and_add_no_ground(node):
    """As `ros2 param load` sets those of a dump: one by one."""
    dump = {"ground.height": 10.0, "contact.friction": 0.5, "links.rim.friction": "auto"}
    before = node.run(0.5).position
    assert all(node.graph.set_parameters({name: value}).successful for name, value in dump.items())

    assert {name: node.graph.get_parameter(name) for name in dump} == dump
    assert node.graph.get_parameter("ground.enabled") is False
    node.reset()
    assert node.run(0.5).position == pytest.approx(before, abs=1e-9)  # A ground at 10 m would bury it.

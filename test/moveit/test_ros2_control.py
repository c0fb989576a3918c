"""Where the node must behave as controller_manager does: rates, switches, claims, files and arguments."""

import math

import numpy as np
import pytest
import rclpy
import yaml
from control_msgs import msg
from controller_manager_msgs import srv
from moveit.rig import ARM, ROBOT, Rig
from moveit.served import SUCCEEDED, SWEEP, Served, parameter_file
from pytest import approx
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.graph import Graph, by_name, seconds

from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.selection import Selection
from pose_sim.control.controllers.type_names import BROADCASTER, TRAJECTORY

POSITION = "position_controllers/JointGroupPositionController"
EFFORT = "effort_controllers/JointGroupEffortController"
LOCAL = {"use_local_topics": True, "joints": ["finger", "pan"], "interfaces": ["position"]}
CONTROLLERS = {
    "arm": (TRAJECTORY, {"joints": list(ARM), "command_joints": ["pan"]}),
    "slow": (TRAJECTORY, {"joints": ["roll"], "update_rate": 24}),
    "push": (EFFORT, {"joints": ["pan"]}),
    "spare": (POSITION, {"joints": ["pan"]}),
    "local": (BROADCASTER, LOCAL | {"extra_joints": ["ghost"], "frame_id": "base", "update_rate": 50}),
}


@pytest.fixture(scope="module")
def node():
    with Graph() as graph:
        filed = graph.file("filed.yaml", "filed: {ros__parameters: {joints: [roll]}}")
        arguments = ["--ros-args", "-r", "~/commands:=jaw", "-p", "joints:=[finger]"]
        manager = {
            "update_rate": 250,
            "filed": {"type": POSITION, "params_file": str(filed)},
            "argued": {"type": POSITION, "params_file": [str(filed)], "node_options_args": arguments},
        }
        yield Served(graph, CONTROLLERS, manager, publish_rate=10)


def manage(node, service, name):
    service_type = getattr(srv, f"{service.title()}Controller")
    return node.graph.call(
        service_type, f"controller_manager/{service}_controller", service_type.Request(name=name)
    ).ok


@pytest.mark.parametrize(("name", "rate"), [("arm", 250), ("slow", 25)])
def test_a_controller_runs_at_the_rate_that_is_listed(node, name, rate):
    states = node.graph.listen(msg.JointTrajectoryControllerState, f"{name}/controller_state")
    node.now(states)
    start = node.time
    node.run(0.4)
    node.now(states)

    stamps = {round(seconds(each.header.stamp) - start, 6) for each in states.messages}
    assert len(stamps - {0}) == approx(0.4 * rate, abs=1)  # The pause adds a state of its own.
    assert node.controllers()[name].update_rate == rate


def test_a_broadcaster_with_local_topics_publishes_what_its_parameters_say(node):
    assert node.graph.node.count_publishers("joint_states") == 1
    node.graph.wait(lambda: node.graph.node.count_publishers("local/joint_states"), "the local topic")
    local = node.graph.listen(JointState, "local/joint_states")
    whole, state = by_name(node.run(0.2)), node.now(local)

    assert (state.name, state.header.frame_id) == (["finger", "pan", "ghost"], "base")
    assert list(state.position) == [whole["finger"], whole["pan"], 0]
    np.testing.assert_array_equal([state.velocity, state.effort], [[math.nan, math.nan, 0]] * 2)


@pytest.mark.skipif(not hasattr(msg, "DynamicJointState"), reason="control_msgs has no DynamicJointState")
def test_a_broadcaster_publishes_dynamic_joint_states(node):
    state = node.graph.listen(msg.DynamicJointState, "local/dynamic_joint_states").latest

    assert state.joint_names == ["finger", "pan", "ghost"]
    assert [each.interface_names for each in state.interface_values] == [["position"]] * 3


@pytest.mark.parametrize("strictness", range(5))
def test_a_switch_that_knows_none_of_its_names_fails_and_changes_nothing(node, strictness):
    assert not node.switch(["absent"], ["slow"], strictness).ok
    assert not node.switch([], ["absent"], strictness).ok
    assert node.controllers()["slow"].state == "active"


def test_no_strictness_is_a_best_effort_unless_the_managers_parameter_says_strict(node):
    def switched(default):
        node.graph.set_parameters({"defaults.switch_controller.strictness": default}, "controller_manager")
        return node.switch(["absent", "slow"], strictness=0).ok

    assert [switched("strict"), switched("best_effort")] == [False, True]


def test_command_joints_alone_are_claimed_and_moved(node):
    node.reset()
    handle = node.follow(SWEEP)

    assert node.controllers()["arm"].claimed_interfaces == ["pan/position"]
    assert node.run(1.3).position[:2] == approx([1, 0], abs=2e-3)
    assert node.ending(handle) == (SUCCEEDED, 0)


def test_controllers_conflict_over_an_interface_and_not_over_a_joint(node):
    assert not node.switch(["spare"]).ok
    assert node.switch(["push"]).ok
    assert [node.controllers()[name].state for name in ("arm", "push")] == ["active", "active"]
    assert node.switch([], ["push"]).ok


def test_params_file_and_node_options_args_act(node):
    listed = node.controllers()
    assert listed["filed"].required_command_interfaces == ["roll/position"]
    assert listed["argued"].claimed_interfaces == ["finger/position"]

    node.graph.publish("jaw", Float64MultiArray(data=[0.02]))
    assert by_name(node.run(0.5))["finger"] == approx(0.02, abs=1e-4)


def test_a_spawners_file_changes_a_controller_that_is_already_served(graph):
    node = Served(graph, {"mover": (POSITION, {"joints": ["pan"]})})
    spawner = rclpy.create_node("spawner_mover", context=graph.context)
    graph.wait(lambda: "mover" not in node.controllers(), "a list that has the spawner pass its file on")

    def load(joint):
        file = graph.file("mover.yaml", f"mover: {{ros__parameters: {{joints: [{joint}]}}}}")
        assert graph.set_parameters({"mover.params_file": [str(file)]}, "controller_manager").successful
        return manage(node, "load", "mover")

    assert not load("absent")
    assert load("finger")
    assert manage(node, "configure", "mover")
    assert node.switch(["mover"]).ok
    assert node.controllers()["mover"].claimed_interfaces == ["finger/position"]
    spawner.destroy_node()
    graph.publish("mover/commands", Float64MultiArray(data=[0.02]))
    assert node.run(0.5).position == approx([0, 0, 0.02], abs=1e-4)


def test_an_effort_beside_a_trajectory_is_its_feedforward_until_it_is_deactivated():
    rig = Rig(
        Declaration("arm", TRAJECTORY, {"joints": ARM}), Declaration("push", EFFORT, {"joints": ["pan"]})
    )
    rig.manager.switch(["push"], [], "strict")
    stiffness = rig.sim.model.settings.joints["pan"].stiffness
    rig.manager.controllers["push"].command([2.0])
    rig.start((0.5, (0.5, 0)))
    rig.run(1.5)
    assert rig.positions[0] - 0.5 == approx(2.0 / stiffness, rel=1e-3)

    rig.manager.switch([], ["push"], "strict")
    rig.run(1)
    assert rig.positions[0] == approx(0.5, abs=1e-7)


def test_a_watched_joint_is_judged_against_the_trajectory():
    rig = Rig.arm(command_joints=["pan"], constraints__roll__trajectory=0.1)
    motion = rig.start((1, (1, -1)))
    rig.run(0.2)

    assert "error of 'roll'" in motion.result.result().reason


def test_command_joints_of_a_controller_that_is_not_served_go_to_the_drives(caplog):
    rig = Rig.arm(command_joints=["pid/pan", "pid/roll"])

    assert rig.controller.claims == ["pan/position", "roll/position"]
    assert "not chained" in caplog.text


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"params_file": "absent.yaml"}, "absent.yaml: no such file"),
        ({"node_options_args": ["--ros-args -r a:=b"]}, "each word as an entry"),
        ({"node_options_args": ["-r", "~/commands:=no good"]}, "not a ROS name"),
    ],
)
def test_a_controller_with_bad_files_or_arguments_is_named_and_the_others_run(tmp_path, caplog, entry, cause):
    data = parameter_file({"good": (POSITION, {"joints": ["pan"]}), "bad": (POSITION, {"joints": ["roll"]})})
    data["controller_manager"]["ros__parameters"]["bad"] |= entry
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(data))
    bringup = Selection(ROBOT, None, {}, {"controllers": str(tmp_path / "c.yaml")}).load()

    assert list(Rig(*bringup.controllers()).manager.controllers) == ["good"]
    assert "c.yaml" in caplog.text
    assert cause in caplog.text


def test_a_broadcaster_maps_interfaces_and_names_those_that_it_lacks(caplog):
    shown = {"interfaces": ["velocity", "temperature"], "map_interface_to_joint_state.effort": "velocity"}
    rig = Rig(Declaration("local", BROADCASTER, LOCAL | shown))
    rig.sim.set_state([0, 0, 0], [0.5, 0, 0.1])

    np.testing.assert_array_equal(rig.controller.read(), [[math.nan] * 2, [math.nan] * 2, [0.1, 0.5]])
    assert "leaves out temperature" in caplog.text

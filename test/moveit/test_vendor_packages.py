"""MoveIt packages in the layouts that vendors ship, and what `pose_sim check` says of them."""

import math

import pytest
from control_msgs.action import FollowJointTrajectory
from moveit.client import action_client
from moveit.rig import ARM, ROBOT
from moveit.served import SUCCEEDED, SWEEP, parameter_file
from support.graph import trajectory

from pose_sim import PoseSimError, Simulator
from pose_sim.cli import main
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.selection import Selection
from pose_sim.control.controllers.type_names import GRIPPER, TRAJECTORY

ENTRY = {"type": "FollowJointTrajectory", "action_ns": "follow_joint_trajectory", "joints": list(ARM)}
HAND = {"type": "GripperCommand", "action_ns": "gripper_action", "joints": ["finger"]}
ASSISTANT = """moveit_setup_assistant_config:
  urdf: {xacro_args: "stale:=1"}
  control_xacro: {command: [position]}
  urdf: {package: rig_config, relative_path: urdf/rig.urdf}
  control_xacro: {command: [position]}
"""


def bare(**entries):
    return {"controller_names": list(entries), **entries}


@pytest.fixture
def load(package):
    def selected(files, robot=ROBOT, **chosen):
        return Selection(robot, None, {}, {"moveit_config": str(package(files)), **chosen}).load()

    return selected


def served(bringup):
    sim = Simulator(bringup.model)
    return Manager(Commander(sim), bringup.controllers(), bringup.update_rate).controllers


def actions(bringup):
    return [name for each in served(bringup).values() if each.state == "active" for name in each.actions]


@pytest.mark.parametrize(
    "files",
    [
        {"config/rig.urdf": ROBOT, "config/rig_list.yaml": bare(arm=ENTRY)},
        {
            "urdf/rig.urdf": ROBOT,
            ".setup_assistant": ASSISTANT,
            "config/moveit_controllers.yaml": {"moveit_simple_controller_manager": bare(arm=ENTRY)},
        },
    ],
    ids=["bare_list", "setup_assistant"],
)
def test_the_node_executes_a_goal_for_the_controller_that_moveit_calls(graph, package, files):
    node = graph.start_sim(args=["--moveit-config", package(files)], real_time_factor=0, publish_clock=True)
    graph.wait(lambda: "Simulating" in node.output, "the start")
    assert "Serving the controller arm, active" in node.output
    client = action_client(graph, FollowJointTrajectory, "arm/follow_joint_trajectory")
    graph.wait(client.server_is_ready, "the action")

    handle = graph.result(
        client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory(ARM, SWEEP)))
    )

    assert graph.result(handle.get_result_async()).status == SUCCEEDED


@pytest.mark.parametrize(
    "name", ["config/moveit_controllers.yaml", "config/any.yml", "config/rig/controllers.yaml"]
)
@pytest.mark.parametrize(
    "form",
    [
        bare(arm=ENTRY),
        {"moveit_controller_manager": "a/B", "trajectory_execution": {"x": 1}, **bare(arm=ENTRY)},
        {"moveit_simple_controller_manager": bare(arm=ENTRY)},
        {"/**": {"ros__parameters": {"moveit_simple_controller_manager": bare(arm=ENTRY)}}},
        {"move_group": {"ros__parameters": bare(arm=ENTRY)}},
        {f"moveit_simple_controller_manager.{key}": value for key, value in bare(arm=ENTRY).items()},
        {"controller_list": [{"name": "arm", **ENTRY}]},
    ],
)
def test_moveits_list_is_found_under_any_name_and_in_any_form(load, name, form):
    bringup = load({name: form})

    assert actions(bringup) == ["arm/follow_joint_trajectory"]
    assert bringup.listed.parameters()["moveit_simple_controller_manager"]["arm"]["joints"] == list(ARM)


def test_ros2_controls_file_is_found_by_what_it_declares_and_moveits_list_fills_its_gaps(load):
    bringup = load(
        {
            "config/a.yaml": bare(arm=ENTRY, hand=HAND),
            "config/b.yaml": parameter_file({"other": (TRAJECTORY, {"joints": ["pan"]})}),
            "config/c.yaml": parameter_file({"arm": (TRAJECTORY, {"joints": list(ARM)})}, update_rate=250),
        }
    )

    assert actions(bringup) == ["arm/follow_joint_trajectory", "hand/gripper_action"]
    assert served(bringup)["arm"].update_rate == 250
    assert "c.yaml lacks, are served as its list describes them: hand" in "".join(bringup.notes)


@pytest.mark.parametrize(
    ("declared", "expected", "warning"),
    [
        ((GRIPPER, {"joint": "finger"}), ["hand/gripper_cmd", "hand/gripper_action"], ""),
        ((GRIPPER, {"joints": ["finger"]}), ["hand/gripper_action"], "joint is missing"),
        (("vendor/Hand", {}), ["hand/gripper_action"], "vendor/Hand"),
        (
            (TRAJECTORY, {"joints": ["finger"]}),
            ["hand/gripper_action"],
            "does not take MoveIt's GripperCommand",
        ),
    ],
)
def test_moveits_call_is_answered_whatever_the_other_file_declares(load, caplog, declared, expected, warning):
    files = {
        "config/ros2_controllers.yaml": parameter_file({"hand": declared}),
        "config/a.yaml": bare(hand=HAND),
    }

    assert actions(load(files)) == expected
    assert warning in caplog.text


def test_a_file_that_the_user_names_is_not_added_to_but_what_it_lacks_is_said(load):
    files = {
        "mine.yaml": parameter_file({"mine": (TRAJECTORY, {"joints": ["pan"]})}),
        "config/a.yaml": bare(arm=ENTRY),
    }
    bringup = load(files, controllers="mine.yaml")

    assert actions(bringup) == ["mine/follow_joint_trajectory"]
    assert "mine.yaml lacks, are not served: arm" in "".join(bringup.notes)


MODELS = {
    "config/small/controllers.yaml": bare(small=ENTRY | {"joints": ["pan"]}),
    "config/large/controllers.yaml": bare(large=ENTRY | {"joints": [*ARM, "tilt"]}),
    "config/hand/controllers.yaml": bare(hand=HAND),
    **{
        f"config/{name}/{kind}controllers.yaml": bare(**{name: ENTRY})
        for name in "ab"
        for kind in ("", "fake_")
    },
    **{f"config/{name}/kinematics.yaml": {name: {"kinematics_solver": "kdl"}} for name in "ab"},
    "config/a/joint_limits.yaml": {"joint_limits": {"pan": {"max_position": 0.1}}},
    "config/b/joint_limits.yaml": {"joint_limits": {"pan": {"max_position": 0.2}}},
}
SRDFS = {
    "srdf/_m.srdf.xacro": "<robot/>",
    "srdf/two.srdf.xacro": '<robot><group name="a"><joint name="left_pan"/></group></robot>',
    "srdf/single.srdf.xacro": '<robot><group name="b"><joint name="pan"/></group></robot>',
}


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (SRDFS, {}),
        ({}, {"moveit_controllers": "config/b/controllers.yaml"}),
    ],
)
def test_of_a_package_for_many_models_the_robots_own_folder_and_its_grippers_are_used(load, files, chosen):
    bringup = load(MODELS | files, **chosen)

    assert actions(bringup) == ["b/follow_joint_trajectory", "hand/gripper_action"]
    assert bringup.bounds["pan"].upper == 0.2


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            MODELS,
            "any of config/a/controllers.yaml, config/b/controllers.yaml. Choose with moveit_controllers:=",
        ),
        (
            {f"config/{top}.yaml": {"joint_limits": {"pan": {"max_position": top}}} for top in (1, 2)},
            "any of config/1.yaml, config/2.yaml. Choose with joint_limits:=",
        ),
        (
            {f"config/{name}.yaml": parameter_file({name: (TRAJECTORY, {})}) for name in "ab"},
            "any of config/a.yaml, config/b.yaml. Choose with controllers:=",
        ),
        ({"config/a.yaml": "controller_names: [arm\narm: {}"}, r"a\.yaml, line 2"),
        (
            {"config/joint_limits.yaml": "joint_limits: {pan: {max_position: '0,5'}}"},
            "pan.max_position must be a number",
        ),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_files(load, files, cause):
    with pytest.raises(PoseSimError, match=cause):
        load(files)


def test_the_files_are_those_that_the_packages_launch_file_names(load):
    launch = 'MoveItConfigsBuilder("second").joint_limits(file_path="config/hard.yaml")  # .joint_limits("x")'
    files = {
        "launch/demo.launch.py": launch,
        "config/first.urdf.xacro": ROBOT,
        "config/first.srdf": "<robot/>",
        "config/second.urdf.xacro": ROBOT.replace('"rig"', '"second"'),
        "config/joint_limits.yaml": {"joint_limits": {"pan": {"min_position": -1}}},
        "config/hard.yaml": {"joint_limits": {"pan": {"min_position": 0.5}}},
    }
    bringup = load(files, robot="")
    assert (bringup.model.name, bringup.bounds["pan"].lower) == ("second", 0.5)
    assert bringup.model.settings.joints["pan"].initial_position == (0.5,)

    bringup = load({"config/second.urdf.xacro": "<robot"}, robot="")
    assert bringup.model.name == "rig"
    assert "second.urdf.xacro does not load" in "".join(bringup.notes)


def test_of_a_repeated_key_the_last_counts_and_xacros_units_are_read(load):
    limits = "joint_limits:\n  pan: {max_position: 0.1}\n  pan: {min_position: -1e-1}"
    positions = "initial_positions: {pan: 1, roll: 1}\ninitial_positions: {pan: !degrees 90}"
    bringup = load({"config/joint_limits.yaml": limits, "config/initial_positions.yaml": positions})

    assert bringup.bounds["pan"][:2] == (-0.1, 2)
    assert [joint.initial_position[0] for joint in bringup.model.settings.joints.values()] == [
        math.pi / 2,
        0,
        0,
    ]


def test_a_parallel_gripper_is_sent_the_sum_of_its_fingers(load):
    bringup = load({"config/a.yaml": bare(hand=HAND | {"joints": ["finger", "twin"], "parallel": True})})
    commander = Commander(Simulator(bringup.model))
    grip = Manager(commander, bringup.controllers()).controllers["hand"].start(0.06)
    commander.advance(1000)

    assert (grip.target, commander.sim.positions[0, 2]) == (0.06, pytest.approx(0.03, abs=1e-4))


def test_check_shows_the_controllers_and_names_what_cannot_be_served(package, capsys):
    controllers = {
        "arm": (TRAJECTORY, {"joints": list(ARM), "gains": {"pan": {"p": 1}}}),
        "gpio": ("vendor/GPIOController", {}),
        "hand": (GRIPPER, {"joint": "fingre"}),
    }
    root = package({"config/rig.urdf": ROBOT, "config/ros2_controllers.yaml": parameter_file(controllers)})
    by_file = [str(root / "config/rig.urdf"), "--controllers", str(root / "config/ros2_controllers.yaml")]

    for arguments in (["--moveit-config", str(root)], by_file):
        assert main(["check", *arguments]) == 0
        report = " ".join(capsys.readouterr().out.split())
        assert f"arm ({TRAJECTORY}), active, 100 Hz, action arm/follow_joint_trajectory: pan, roll" in report
        assert "'gpio' is not served" in report
        assert "Did you mean 'finger'?" in report
        assert "no effect here arm: gains" in report


def test_a_list_is_found_beside_a_file_that_only_chooses_the_manager(load):
    manager = {"moveit_controller_manager": "moveit_simple_controller_manager/M", "trajectory_execution.x": 1}
    bringup = load({"config/moveit_controllers.yaml": manager, "config/list.yaml": bare(arm=ENTRY)})

    assert actions(bringup) == ["arm/follow_joint_trajectory"]
    assert manager.items() <= bringup.listed.parameters().items()


def test_lists_for_different_joints_add_up(load):
    bringup = load({f"config/{joint}.yaml": bare(**{joint: ENTRY | {"joints": [joint]}}) for joint in ARM})

    assert actions(bringup) == ["pan/follow_joint_trajectory", "roll/follow_joint_trajectory"]
    assert "added to, for other joints: config/roll.yaml" in "".join(bringup.notes)

"""What moveit.launch.py starts."""

import importlib.util

import pytest

from pose_sim import PoseSimError
from pose_sim.paths import bundled
from pose_sim.ros.moveit.launching import moveit_processes

HAS_MOVEIT = importlib.util.find_spec("moveit_configs_utils") is not None
WITHOUT_MOVEIT = {"move_group": "false", "rviz": "false"}


def started(**given):
    return {process.executable: process for process in moveit_processes(given)}


def test_the_node_the_description_and_the_virtual_joint_are_the_packages():
    node, state_publisher, transform = started(**WITHOUT_MOVEIT, publish_clock="true").values()

    assert node.parameters["moveit_config"] == str(bundled("config", "arm_moveit_config"))
    assert node.parameters["robot"].endswith("arm.urdf.xacro")
    assert '<joint name="joint7"' in state_publisher.parameters["robot_description"]
    assert transform.arguments == ["--frame-id", "world", "--child-frame-id", "base_link"]
    assert "use_sim_time" not in node.parameters
    assert state_publisher.parameters["use_sim_time"] is transform.parameters["use_sim_time"] is True


@pytest.mark.parametrize(
    ("switch", "executable"),
    [
        ("sim_node", "sim_node"),
        ("robot_state_publisher", "robot_state_publisher"),
        ("static_transforms", "static_transform_publisher"),
    ],
)
def test_each_process_can_be_switched_off(switch, executable):
    assert set(started(**WITHOUT_MOVEIT)) - set(started(**WITHOUT_MOVEIT, **{switch: "false"})) == {
        executable
    }


def test_a_base_that_the_configuration_places_gets_no_second_transform(tmp_path):
    (tmp_path / "placed.yaml").write_text("base_pose: [0, 0, 1, 0, 0, 0, 1]")

    assert "static_transform_publisher" not in started(**WITHOUT_MOVEIT, config=str(tmp_path / "placed.yaml"))


@pytest.mark.parametrize(
    "given", [{"moveit_config": "absent"}, {"controllers": "absent.yaml"}, {"use_rviz": "2"}]
)
def test_bad_arguments_are_refused_before_anything_starts(given):
    with pytest.raises(PoseSimError, match=r"absent|use_rviz"):
        started(**WITHOUT_MOVEIT, **given)


@pytest.mark.skipif(HAS_MOVEIT, reason="MoveIt is installed")
def test_without_moveit_the_refusal_says_what_to_install():
    with pytest.raises(PoseSimError, match=r"ros-\$ROS_DISTRO-moveit"):
        started()


@pytest.mark.skipif(not HAS_MOVEIT, reason="MoveIt is not installed")
def test_move_group_and_rviz_get_the_packages_parameters():
    processes = started(publish_clock="true")
    move_group, rviz = processes["move_group"].parameters, processes["rviz2"].parameters

    assert move_group["moveit_simple_controller_manager"]["controller_names"] == [
        "arm_controller",
        "gripper_controller",
    ]
    assert "<virtual_joint" in move_group["robot_description_semantic"]
    assert move_group["robot_description_kinematics"] == rviz["robot_description_kinematics"] != {}
    assert move_group["use_sim_time"] is rviz["use_sim_time"] is True
    assert "rviz2" not in started(use_rviz="false")

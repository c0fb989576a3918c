"""What moveit.launch.py starts."""

import signal

import pytest
import yaml
from moveit.rig import ROBOT

from pose_sim import PoseSimError
from pose_sim.paths import bundled
from pose_sim.ros.moveit.launching import moveit_processes

LIST = "moveit_simple_controller_manager"
SRDF = '<robot name="rig"><group name="arm"><joint name="pan"/></group></robot>'
VENDOR = {"config/rig.urdf": ROBOT, "config/rig.srdf": SRDF}
WITHOUT_MOVEIT = {"move_group": "false", "rviz": "false"}


@pytest.fixture
def moveit(installed):
    """The files that an installation of MoveIt has: defaults for three planners, and the plugins of two."""
    defaults = {"ompl": "ompl", "pilz_industrial_motion_planner": "pilz", "stomp": "stomp"}
    for name, plugin in defaults.items():
        pipeline = {"planning_plugins": [f"{plugin}/Planner"], "request_adapters": ["default/Adapter"]}
        installed(f"moveit_configs_utils/default_configs/{name}_planning.yaml", yaml.safe_dump(pipeline))
    installed(
        "moveit_configs_utils/default_configs/ompl_defaults.yaml",
        "planner_configs: {RRT: {type: 'geometric::RRT'}}",
    )
    installed(
        "planners/plugins.xml", '<library><class name="ompl/Planner"/><class name="pilz/Planner"/></library>'
    )
    installed(
        "ament_index/resource_index/moveit_core__pluginlib__plugin/planners", "share/planners/plugins.xml"
    )


def started(**given):
    return {process.executable: process for process in moveit_processes(given)}


def test_the_node_the_description_and_the_virtual_joint_are_the_packages():
    node, state_publisher, transform = started(**WITHOUT_MOVEIT, publish_clock="true").values()

    assert node.parameters["moveit_config"] == str(bundled("config", "arm_moveit_config"))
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


def test_without_moveit_the_refusal_says_what_to_install(installed):
    with pytest.raises(PoseSimError, match=r"ros-\$ROS_DISTRO-moveit"):
        started()


def test_move_group_and_rviz_get_the_packages_parameters(moveit):
    processes = started(publish_clock="true")
    move_group, rviz = processes["move_group"].parameters, processes["rviz2"].parameters

    assert move_group[f"{LIST}.controller_names"] == ["arm_controller", "gripper_controller"]
    assert "<virtual_joint" in move_group["robot_description_semantic"]
    assert "KDL" in move_group["robot_description_kinematics.arm.kinematics_solver"]
    assert rviz.items() <= move_group.items()
    assert move_group["use_sim_time"] is rviz["use_sim_time"] is True
    assert "rviz2" not in started(use_rviz="false")


def test_the_launch_ends_with_move_group_and_says_why(moveit):
    move_group = started()["move_group"]

    assert move_group.essential
    assert move_group.obituary(-signal.SIGABRT).startswith("move_group died (Aborted), so the launch ends")


@pytest.mark.parametrize(
    ("namespace", "expected"), [("cell", "/cell"), ("/hall/cell/", "/hall/cell"), ("", None)]
)
def test_moveit_looks_for_controller_manager_in_the_namespace(moveit, package, namespace, expected):
    manager = {"moveit_controller_manager": "moveit_ros_control_interface/Ros2ControlManager"}
    root = package(VENDOR | {"config/moveit_controllers.yaml": manager})
    parameters = started(moveit_config=str(root), namespace=namespace)["move_group"].parameters

    assert parameters.get("ros_control_namespace") == expected
    assert manager.items() <= parameters.items()


def test_a_vendors_files_reach_move_group_in_the_form_that_it_needs(moveit, package, caplog):
    root = package(
        VENDOR
        | {
            "config/list.yaml": {
                "controller_names": ["arm"],
                "arm": {"type": "FollowJointTrajectory", "joints": ["pan"]},
            },
            "config/limits.yaml": {"joint_limits": {"pan": {"max_velocity": 1, "max_jerk": None}}},
            "config/solvers.yaml": {"arm": {"kinematics_solver": "kdl"}},
            "config/ompl_planning.yaml": {
                "request_adapters": "as/OnHumble",
                "arm": {"planner_configs": ["RRT"]},
            },
        }
    )
    parameters = started(moveit_config=str(root))["move_group"].parameters

    expected = {
        "moveit_controller_manager": f"{LIST}/MoveItSimpleControllerManager",
        f"{LIST}.controller_names": ["arm"],
        f"{LIST}.arm.action_ns": "follow_joint_trajectory",
        "robot_description_kinematics.arm.kinematics_solver": "kdl",
        "planning_pipelines": ["ompl"],
        "ompl.planning_plugins": ["ompl/Planner"],
        "ompl.request_adapters": ["default/Adapter"],
        "ompl.arm.planner_configs": ["RRT"],
        "ompl.planner_configs.RRT.type": "geometric::RRT",
    }
    assert expected.items() <= parameters.items()
    assert repr(parameters["robot_description_planning.joint_limits.pan.max_velocity"]) == "1.0"
    assert None not in parameters.values()
    assert "stomp is left out: stomp/Planner is not installed" in caplog.text
    assert "is left out: the package has no cartesian_limits" in caplog.text


def test_a_package_with_no_list_has_moveit_call_what_is_served(moveit, package, caplog):
    parameters = started(moveit_config=str(package(VENDOR)))["move_group"].parameters

    assert parameters[f"{LIST}.joint_trajectory_controller.joints"] == ["pan", "roll", "finger"]
    assert "lists no controller for MoveIt" in caplog.text


def test_an_srdf_outside_the_package_is_named_or_lies_beside_the_robot(moveit, package):
    root = package({"../description/rig.urdf": ROBOT, "../description/other.srdf": SRDF})
    given = {"moveit_config": str(root), "robot": str(root.parent / "description/rig.urdf")}
    with pytest.raises(PoseSimError, match="srdf:=FILE"):
        started(**given)

    named = started(**given, srdf=str(root.parent / "description/other.srdf"))
    package({"../description/rig.srdf.xacro": SRDF.replace('"arm"', '"beside"')})

    assert '"arm"' in named["move_group"].parameters["robot_description_semantic"]
    assert '"beside"' in started(**given)["move_group"].parameters["robot_description_semantic"]


def test_a_joint_with_no_acceleration_limit_gets_one_so_that_plans_can_be_timed(moveit, package, caplog):
    limits = {
        "pan": {"has_acceleration_limits": True, "max_acceleration": 3},
        "roll": {"has_acceleration_limits": False, "max_acceleration": 0},
    }
    root = package(VENDOR | {"config/joint_limits.yaml": {"joint_limits": limits}})
    parameters = started(moveit_config=str(root))["move_group"].parameters

    assert [value for key, value in parameters.items() if key.endswith("max_acceleration")] == [3, 1, 1]
    assert "MoveIt is given 1 for roll, finger" in caplog.text

"""What `controller_manager:=true` starts."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from moveit.rig import ARM, ROBOT
from moveit.served import parameter_file

from pose_sim import PoseSimError
from pose_sim.control.controllers.type_names import BROADCASTER, TRAJECTORY
from pose_sim.ros.launching import sim_processes

BLOCKS = """
<ros2_control name="arm" type="actuator">
  <hardware><plugin>vendor/Driver</plugin><param name="address">robot.invalid</param></hardware>
  <joint name="pan"><command_interface name="velocity"/><state_interface name="position"/></joint>
</ros2_control>
<ros2_control name="wrist" type="sensor">
  <hardware><plugin>vendor/Sensor</plugin></hardware><sensor name="cell"><state_interface name="fz"/></sensor>
</ros2_control>
</robot>"""
CONTROLLERS = {
    "servo": ("velocity_controllers/JointGroupVelocityController", {"joints": list(ARM)}),
    "mine": ("my_plugins/Impedance", {"joints": ["$(var side)pan"], "gain": "$(var gain)"}),
    "plain": (TRAJECTORY, {"joints": list(ARM)}),
    "states": (BROADCASTER, {"joints": list(ARM)}),
}


@pytest.fixture
def launch(installed, tmp_path):
    for package in ("controller_manager", "joint_state_topic_hardware_interface"):
        installed(f"{package}/package.xml")
    file = tmp_path / "controllers.yaml"
    file.write_text(yaml.safe_dump(parameter_file(CONTROLLERS, update_rate=250), sort_keys=False))
    given = {"robot_description": ROBOT, "controllers": str(file), "controller_manager": "true"}
    return lambda **changes: sim_processes(given | changes)


def test_no_driver_is_left_in_the_description_that_controller_manager_gets(launch, tmp_path, caplog):
    (tmp_path / "start.yaml").write_text("joints: {pan: {initial_position: 0.25}}")
    urdf = ROBOT.replace("</robot>", BLOCKS)
    node, publisher, *_ = launch(
        robot_description=urdf, namespace="cell", config=str(tmp_path / "start.yaml")
    )
    description = publisher.parameters["robot_description"]
    arm, wrist = ElementTree.fromstring(description).findall("ros2_control")

    assert "vendor/" not in description
    assert "robot.invalid" not in description
    assert "robot_description:=~/robot_description" in node.arguments
    assert [each.text for each in arm.find("hardware")] == [
        "joint_state_topic_hardware_interface/JointStateTopicSystem",
        "/cell/pose_sim/joint_commands",
        "/cell/pose_sim/encoders",
    ]
    assert [each.get("name") for each in arm.iter("command_interface")] == ["velocity"]
    states = {each.get("name"): float(each.findtext("param")) for each in arm.iter("state_interface")}
    assert states == {"position": 0.25, "velocity": 0, "effort": 0}
    assert wrist.findtext("hardware/plugin") == "mock_components/GenericSystem"
    assert "not simulated: cell" in caplog.text


def test_a_robot_with_no_block_gets_one(launch):
    block = ElementTree.fromstring(launch()[1].parameters["robot_description"]).find("ros2_control")

    assert [joint.get("name") for joint in block.findall("joint")] == ["pan", "roll", "finger"]
    assert len(block.findall("joint/command_interface")) == 9


def test_the_real_manager_has_the_controllers_and_the_node_alone_publishes_joint_states(launch):
    node, _, manager, *_ = launch(xacro_args="gain:=3")
    (file,) = manager.parameter_files
    nodes = {
        name[4:]: keys["ros__parameters"] for name, keys in yaml.safe_load(Path(file).read_text()).items()
    }

    assert (node.parameters["controllers"], manager.essential) == ("none", True)
    assert nodes["controller_manager"]["update_rate"] == 250
    assert nodes["controller_manager"]["mine.type"] == "my_plugins/Impedance"
    assert nodes["mine"] == {"joints": ["pan"], "gain": 3}
    assert nodes["states"]["use_local_topics"] is True


@pytest.mark.parametrize(("chosen", "active"), [("", ["mine", "states"]), ("servo", ["servo"])])
def test_every_controller_is_spawned_and_those_that_conflict_are_inactive(launch, chosen, active):
    spawners = [each.arguments for each in launch(active_controllers=chosen) if each.executable == "spawner"]

    assert [arguments[0] for arguments in spawners] == list(CONTROLLERS)
    assert [arguments[0] for arguments in spawners if "--inactive" not in arguments] == active


def test_a_chain_is_spawned_in_its_order_and_sensors_that_would_read_nothing_stay_inactive(
    launch, tmp_path, caplog
):
    controllers = {
        "arm": (TRAJECTORY, {"joints": ["pan"], "command_joints": ["pid/pan"]}),
        "pid": ("pid_controller/PidController", {"dof_names": ["pan"]}),
        "imu": ("imu_sensor_broadcaster/IMUSensorBroadcaster", {"sensor_name": "imu", "frame_id": "hand"}),
    }
    (tmp_path / "controllers.yaml").write_text(yaml.safe_dump(parameter_file(controllers)))
    imu, chain = (each.arguments for each in launch() if each.executable == "spawner")

    assert (imu[0], imu[-1], chain[:2]) == ("imu", "--inactive", ["pid", "arm"])
    assert "--inactive" not in chain
    assert "imu gets no readings" in caplog.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"active_controllers": "plian"}, "Did you mean 'plain'"),
        ({"active_controllers": "plain", "controller_manager": "false"}, "Give controller_manager:=true"),
        ({"robot_description": ""}, "needs a robot"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(launch, changes, cause):
    with pytest.raises(PoseSimError, match=cause):
        launch(**changes)


def test_without_the_hardware_plugin_the_refusal_says_what_to_install(installed):
    installed("controller_manager/package.xml")
    with pytest.raises(PoseSimError, match=r"ros-\$ROS_DISTRO-joint-state-topic-hardware-interface"):
        sim_processes({"robot": "arm", "controller_manager": "true"})


def test_in_lockstep_controller_manager_answers_every_state_on_simulated_time(launch):
    node, publisher, manager, *_ = launch(lockstep="true")

    assert (node.parameters["publish_clock"], node.parameters["publish_rate"]) == (True, 250)
    assert manager.parameters["use_sim_time"] and publisher.parameters["use_sim_time"]
    assert '"trigger_joint_command_threshold">-1<' in publisher.parameters["robot_description"]
    with pytest.raises(PoseSimError, match="cannot answer more than 250 states"):
        launch(lockstep="true", publish_rate="500")
    with pytest.raises(PoseSimError, match="needs publish_clock"):
        launch(lockstep="true", publish_clock="false")

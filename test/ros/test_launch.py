"""sim.launch.py: what it decides to start, and that the real launch starts it."""

import sys
from pathlib import Path

import pytest
import yaml
from ros.robots import PENDULUM
from sensor_msgs.msg import JointState
from support.files import ROOT

from pose_sim import PoseSimError
from pose_sim.ros.launching import sim_processes

LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
service = LaunchService()
arguments = [word.split(":=", 1) for word in sys.argv[2:]]
service.include_launch_description(
    LaunchDescription([IncludeLaunchDescription(sys.argv[1], launch_arguments=arguments)])
)
sys.exit(service.run())
"""


def test_the_node_gets_typed_values_and_the_others_its_clock_and_description():
    given = {"robot_description": PENDULUM, "publish_clock": "True", "publish_rate": "50", "config": ""}
    node, state_publisher = sim_processes(given)

    assert node.parameters == {"robot_description": PENDULUM, "publish_clock": True, "publish_rate": 50.0}
    assert state_publisher.parameters["use_sim_time"] is True
    assert '<joint name="hinge"' in state_publisher.parameters["robot_description"]


def test_rviz_shows_the_robot_and_every_body():
    *_, rviz = sim_processes({"robot": "hanging_box", "rviz": "true"})
    file = Path(rviz.arguments[1])
    manager = yaml.safe_load(file.read_text())["Visualization Manager"]
    file.unlink()

    topics = [display["Description Topic"]["Value"] for display in manager["Displays"][1:-2]]
    assert topics == ["robot_description", "box/robot_description"]
    assert manager["Global Options"]["Fixed Frame"] == "base_link"


def test_with_no_robot_only_the_node_starts():
    assert [process.executable for process in sim_processes({})] == ["sim_node"]


@pytest.mark.parametrize(
    "given", [{"rviz": "maybe"}, {"robot": "arm", "xacro_args": "a=1"}, {"robot": "no.urdf"}]
)
def test_bad_arguments_are_refused_before_anything_starts(given):
    with pytest.raises(PoseSimError):
        sim_processes(given)


def test_a_description_with_a_colon_in_a_comment_launches(graph, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS installation")
    arguments = [f"robot_description:={PENDULUM}", "namespace:=cell"]
    process = graph.start(
        [sys.executable, "-c", LAUNCH, ROOT / "launch" / "sim.launch.py", *arguments], cwd=tmp_path
    )

    assert graph.listen(JointState, "cell/joint_states").latest.name == ["hinge", "wheel"]
    assert "robot_state_publisher" in process.output
    assert process.stop() == 0

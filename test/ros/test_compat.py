"""The private names of rclpy that the node relies on are still there, and are used in one place."""

import re

from rclpy.action.server import ServerGoalHandle
from std_msgs.msg import String
from support.files import ROOT

from pose_sim.ros import compat


def test_the_private_names_have_not_moved(graph):
    subscription = graph.node.create_subscription(String, "nothing", lambda _: None, 1)

    assert compat.parameter_overrides(graph.node) == {}
    assert compat.take_serialized(subscription) is None
    assert callable(ServerGoalHandle._update_state)
    assert issubclass(compat.RCLError, Exception)


def test_no_other_module_of_the_ros_layer_reaches_into_rclpy():
    private = re.compile(r"rclpy\.impl|(?<!self)(?<!cls)\._(?!asdict|replace|fields)[a-z]|\.handle\.")
    sources = (path for path in (ROOT / "pose_sim/ros").rglob("*.py") if path.name != "compat.py")

    assert [path.name for path in sources if private.search(path.read_text())] == []

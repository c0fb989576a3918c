"""The names that ros2_control and simulation_interfaces give to the controllers and the loop."""

import importlib.util
import logging

from rclpy.node import Node

from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.control.controllers.selection import Selection
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop

logger = logging.getLogger(__name__)


def serve_controllers(
    node: Node, loop: Loop, inbox: Inbox, selection: Selection, bringup: Bringup, state: ReportedState
) -> None:
    """Serves all that the installed interface packages allow."""
    level = logging.WARNING if selection.names_files else logging.INFO
    if _installed("simulation_interfaces", "The standard simulation services", logging.INFO):
        from pose_sim.ros.simulation_interfaces import SimulationServices

        SimulationServices(node, loop, inbox)
    if selection.serves_controllers and _installed("control_msgs", "Controllers", level):
        from pose_sim.ros.ros2_control.host import Host

        host = Host(node, loop, inbox, bringup, state)
        if host.serving and _installed("controller_manager_msgs", "controller_manager's services", level):
            from pose_sim.ros.ros2_control.manager_services import ManagerServices

            ManagerServices(host, loop)


def _installed(package: str, feature: str, level: int) -> bool:
    if importlib.util.find_spec(package) is None:
        name = package.replace("_", "-")
        logger.log(level, "%s are not served. Install ros-$ROS_DISTRO-%s, or run `make env`.", feature, name)
        return False
    return True

"""The names that ros2_control, simulation_interfaces and MoveIt give to the controllers and the world."""

import importlib.util
import logging
from collections.abc import Mapping
from typing import Any

from rclpy.node import Node

from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError
from pose_sim.ros.node.frames import Frames
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.objects import WorldObjects

logger = logging.getLogger(__name__)


def serve_controllers(
    node: Node,
    loop: Loop,
    inbox: Inbox,
    selection: Selection,
    bringup: Bringup,
    state: ReportedState,
    frames: Frames,
) -> None:
    """Serves all that the installed interface packages allow."""
    level = logging.WARNING if selection.names_files else logging.INFO
    if selection.serves_controllers and _installed("control_msgs", "Controllers", level):
        from pose_sim.ros.ros2_control.host import Host

        host = Host(node, loop, inbox, bringup, state, frames)
        if host.serving and _installed("controller_manager_msgs", "controller_manager's services", level):
            from pose_sim.ros.ros2_control.manager_services import ManagerServices

            ManagerServices(host, loop)


def serve_world(node: Node, loop: Loop, inbox: Inbox, objects: WorldObjects) -> None:
    """Likewise."""
    if _installed("simulation_interfaces", "The standard simulation services", logging.INFO):
        from pose_sim.ros.simulation_interfaces import SimulationServices

        SimulationServices(node, loop, inbox, objects)
    level = logging.WARNING if objects.settings else logging.DEBUG
    if all(
        _installed(each, "Objects' markers and frames", level) for each in ("visualization_msgs", "tf2_msgs")
    ):
        from pose_sim.ros.node.scenery import Scenery

        Scenery(node, loop, objects)


def check_planning_scene(options: Mapping[str, Any]) -> None:
    if options["planning_scene"] and importlib.util.find_spec("moveit_msgs") is None:
        raise ConfigError(
            "planning_scene needs moveit_msgs. Install ros-$ROS_DISTRO-moveit-msgs, or run `make env`."
        )
    if options["grasp"] != "friction" and not options["planning_scene"]:
        raise ConfigError("grasp is for what MoveIt attaches. Give planning_scene:=true too.")


def scene_follower(
    node: Node, loop: Loop, inbox: Inbox, objects: WorldObjects, bringup: Bringup, options: Mapping[str, Any]
) -> Job:
    """What starts following MoveIt's planning scene, if that is asked for, once the loop runs."""
    if not options["planning_scene"]:
        return lambda: None
    from pose_sim.ros.moveit.scene.follower import SceneFollower

    return SceneFollower(node, loop, inbox, objects, bringup.awaited_objects, lambda: options["grasp"]).start


def _installed(package: str, feature: str, level: int) -> bool:
    if importlib.util.find_spec(package) is None:
        name = package.replace("_", "-")
        logger.log(level, "%s are not served. Install ros-$ROS_DISTRO-%s, or run `make env`.", feature, name)
        return False
    return True

"""`pose_sim run`: the node, with no launch file."""

import argparse
import os
import shlex

from pose_sim.cli.controller_arguments import add_controller_arguments, controller_files
from pose_sim.cli.robot_arguments import add_ground_argument, add_robot_arguments

_DEMO_DOMAIN = "42"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser, optional=True)
    add_ground_argument(parser)
    add_controller_arguments(parser)
    parser.add_argument(
        "--grasp", choices=("friction", "attach"), help="what holds an object that MoveIt attaches"
    )
    parser.add_argument("--view", action="store_true", help="serve a view in the browser")
    parser.add_argument("--view-host", metavar="ADDRESS", help="where it listens; by default 127.0.0.1")
    parser.add_argument("--view-port", metavar="PORT", type=int, help="by default 8080; 0 is any free port")
    parser.add_argument("--demo", action="store_true", help="move the robot, by default the bundled arm")
    parser.add_argument(
        "--ros-args", nargs=argparse.REMAINDER, default=[], help="parameters and remappings; these come last"
    )


def run(arguments: argparse.Namespace) -> int:
    from pose_sim.ros.node.demo import Demonstration
    from pose_sim.ros.node.process import run_node
    from pose_sim.ros.node.simulator import SimNode

    parameters = {
        "robot": arguments.robot or ("arm" if arguments.demo else None),
        "config": arguments.config,
        "xacro_args": shlex.join(f"{name}:={value}" for name, value in arguments.xacro),
        "add_ground": arguments.ground or None,
        **controller_files(arguments),
        "planning_scene": arguments.planning_scene or None,
        "grasp": arguments.grasp,
        "view": arguments.view or None,
        "view_host": arguments.view_host,
        "view_port": arguments.view_port,
    }
    if arguments.demo:  # Its commands must not reach a robot that happens to share the network.
        os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        os.environ.setdefault("ROS_DOMAIN_ID", _DEMO_DOMAIN)

    def build() -> SimNode:
        node = SimNode({name: value for name, value in parameters.items() if value not in (None, "")})
        if arguments.demo:
            node.companions = [
                Demonstration(node, picks=parameters["robot"] == "arm" and not arguments.config)
            ]
        return node

    return run_node(build, ["--ros-args", *arguments.ros_args])

"""The body of every launch file. Only they import this, as launch comes only with a ROS installation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pose_sim.ros.launching import Process
from pose_sim.ros.node.options import Option


def launch_description(
    arguments: Mapping[str, Option], processes: Callable[[Mapping[str, str]], Sequence[Process]]
) -> LaunchDescription:
    """Declares the arguments, and starts the processes that their values call for."""

    def nodes(context: Any) -> list[Node]:
        given = context.launch_configurations
        return [_node(process, given.get("namespace")) for process in processes(given)]

    declarations = [
        DeclareLaunchArgument(name, default_value="", description=option.summary)
        for name, option in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def _node(process: Process, namespace: str | None) -> Node:
    # Untyped, text would be read as YAML, which a URDF with a colon in a comment is not.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in process.parameters.items()
    }
    return Node(
        package=process.package,
        executable=process.executable,
        name=process.name,
        namespace=namespace or None,
        parameters=[parameters],
        arguments=list(process.arguments),
        output="screen",
        on_exit=Shutdown() if process.essential else None,
    )

"""The body of every launch file. Only they import this, as launch comes only with a ROS installation."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pose_sim.errors import PoseSimError
from pose_sim.ros.node.options import Option
from pose_sim.ros.processes import Process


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
        parameters=[*process.parameter_files, parameters],
        arguments=list(process.arguments),
        output="screen",
        on_exit=partial(_end_with, process) if process.essential else None,
    )


def _end_with(process: Process, event: Any, context: Any) -> Shutdown | None:
    if context.is_shutdown:
        return None
    if event.returncode:  # Only an exception gives launch a status other than 0.
        raise PoseSimError(process.obituary(event.returncode))
    return Shutdown(reason=process.obituary(0))

"""The simulator, robot_state_publisher and, on request, RViz."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pose_sim.ros.launching import ARGUMENTS, sim_processes


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=option.summary)
        for name, option in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context):
    given = context.launch_configurations
    return [
        Node(
            package=process.package,
            executable=process.executable,
            namespace=given["namespace"] or None,
            # Untyped, text would be read as YAML, which a URDF with a colon in a comment is not.
            parameters=[
                {
                    name: ParameterValue(value, value_type=type(value))
                    for name, value in process.parameters.items()
                }
            ],
            arguments=list(process.arguments),
            output="screen",
            on_exit=Shutdown() if process.essential else None,
        )
        for process in sim_processes(given)
    ]

"""A MoveIt package's demo, with the simulator in place of mock hardware."""

from pose_sim.ros.launch_description import launch_description
from pose_sim.ros.moveit.launching import ARGUMENTS, moveit_processes


def generate_launch_description():
    return launch_description(ARGUMENTS, moveit_processes)

"""The simulation beside a running robot."""

from pose_sim.ros.compare_options import COMPARE_ARGUMENTS, compare_processes
from pose_sim.ros.launch_description import launch_description


def generate_launch_description():
    return launch_description(COMPARE_ARGUMENTS, compare_processes)

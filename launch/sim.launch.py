"""The simulator, robot_state_publisher and, on request, RViz."""

from pose_sim.ros.launch_description import launch_description
from pose_sim.ros.launching import ARGUMENTS, sim_processes


def generate_launch_description():
    return launch_description(ARGUMENTS, sim_processes)

"""What `colcon test` runs: the simulator and its node work, given only what package.xml names, and Warp."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from support.domains import isolate_ros

from pose_sim import Simulator
from pose_sim.model.bundled import BUNDLED_ROBOTS
from pose_sim.paths import bundled, default_ament_prefix

LISTENER = """
import rclpy
from rclpy.wait_for_message import wait_for_message
from sensor_msgs.msg import JointState

rclpy.init()
print(*wait_for_message(JointState, rclpy.create_node("listener"), "joint_states", time_to_wait=200)[1].name)
"""


@pytest.mark.parametrize("name", BUNDLED_ROBOTS)
def test_each_bundled_robot_loads_with_its_configuration(name):
    assert Simulator(name).num_dofs > 0


def test_a_xacro_compiles_and_follows_its_targets():
    sim = Simulator(bundled("config/arm_moveit_config/config/arm.urdf.xacro"))
    targets = sim.positions[0, :7] + 0.01
    sim.reset_joint_targets(np.append(targets, sim.positions[0, 7:]))
    sim.step(2000)
    np.testing.assert_allclose(sim.positions[0, :7], targets, atol=1e-3)  # What automatic gains promise.


def test_the_node_publishes_its_joints(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # So that other tests keep their domain.
    isolate_ros()
    default_ament_prefix()
    with subprocess.Popen([sys.executable, "-m", "pose_sim", "run", "arm"], env=os.environ) as node:
        try:
            names = subprocess.check_output([sys.executable, "-c", LISTENER], env=os.environ, text=True)
        finally:
            node.send_signal(signal.SIGINT)
    assert "joint1" in names.split()
    assert node.returncode == 0

#!/usr/bin/env python3
"""The bundled arm wipes a sloping table at a set force, under ros2_control's admittance controller.

    python3 examples/wipe_table.py --view

It starts the simulator on the files in wiping/, and passes it any other arguments. The trajectory is level,
and 18 mm above the table: the admittance controller finds the table, and follows its slope.
"""

import argparse
import contextlib
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import rclpy
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

FILES = Path(__file__).with_name("wiping")
UPPER_ARM, FOREARM = 0.38, 0.34
REACH, HEIGHT = 0.479086, 0.272754  # Of the wrist from the shoulder, at the start.
WEIGHT = 6.867  # N, of all that is beyond the sensor.
RADIUS, LAP_TIME = 0.06, 6.0


def joint_positions(x, y):
    """For the hand above (x, y), at the height and in the attitude with which it starts."""
    heading, reach = math.atan2(y, x), math.hypot(x, y)
    elbow = math.acos((reach**2 + HEIGHT**2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM))
    bend = math.atan2(FOREARM * math.sin(elbow), UPPER_ARM + FOREARM * math.cos(elbow))
    shoulder = math.atan2(reach, HEIGHT) - bend
    return [heading, shoulder, 0.0, elbow, 0.0, math.pi - shoulder - elbow, heading]


def circles(laps):
    """From rest, and back to rest where it began."""
    duration = (laps + 0.25) * LAP_TIME
    times = np.linspace(0, duration, round(duration * 20))
    speeds = np.sin(np.pi / 2 * np.minimum(np.minimum(times, duration - times) / (LAP_TIME / 4), 1)) ** 2
    angles = math.tau * laps * speeds.cumsum() / speeds.sum()
    positions = [joint_positions(REACH + RADIUS * (math.cos(a) - 1), RADIUS * math.sin(a)) for a in angles]
    velocities = np.gradient(positions, times, axis=0)
    velocities[-1] = 0
    points = [
        JointTrajectoryPoint(positions=at, velocities=rates, time_from_start=Duration(seconds=time).to_msg())
        for time, at, rates in zip(times.tolist(), positions, velocities.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=[f"joint{number}" for number in range(1, 8)], points=points[1:])


class Wiper:
    def __init__(self, simulator):
        self._simulator, self._node = simulator, rclpy.create_node("wipe_table")
        self._forces = []
        self._node.create_subscription(
            WrenchStamped, "force_torque_sensor_broadcaster/wrench", self._keep, 100
        )
        self._reference = self._node.create_publisher(
            WrenchStamped, "admittance_controller/wrench_reference", 1
        )
        self._arm = ActionClient(self._node, FollowJointTrajectory, "arm_controller/follow_joint_trajectory")

    def press(self, force):
        """Waits until the force has stood for 100 readings."""
        message = WrenchStamped()
        message.wrench.force.z = force  # The hand's z points down.
        timer = self._node.create_timer(0.2, lambda: self._reference.publish(message))
        self._spin(lambda: len(self._forces) > 100 and np.allclose(self._forces[-100:], force, atol=0.1))
        timer.cancel()

    def follow(self, trajectory):
        """Returns the forces on the way."""
        self._spin(self._arm.server_is_ready)
        handle = self._result(self._arm.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory)))
        self._forces.clear()
        if (result := self._result(handle.get_result_async()).result).error_code:
            sys.exit(f"The trajectory failed. {result.error_string}")
        return self._forces

    def _keep(self, message):
        self._forces.append(WEIGHT - message.wrench.force.z)

    def _result(self, future):
        self._spin(future.done)
        return future.result()

    def _spin(self, until):
        while not until():
            if self._simulator.poll() is not None:
                sys.exit(self._simulator.returncode)
            rclpy.spin_once(self._node, timeout_sec=0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--force", type=int, default=20, choices=range(1, 61), metavar="N", help="1 to 60")
    parser.add_argument(
        "--laps", type=int, default=3, choices=range(1, 101), metavar="COUNT", help="1 to 100"
    )
    options, others = parser.parse_known_args()
    # Its commands must not reach a robot that happens to share the network.
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.environ.setdefault("ROS_DOMAIN_ID", "42")
    files = ["--config", FILES / "table.yaml", "--controllers", FILES / "controllers.yaml"]
    with subprocess.Popen([sys.executable, "-m", "pose_sim", "run", "arm", *files, *others]) as simulator:
        try:
            rclpy.init(args=[])
            wiper = Wiper(simulator)
            wiper.press(float(options.force))
            forces = wiper.follow(circles(options.laps))
        finally:
            simulator.terminate()
    print(f"It pressed with {min(forces):.2f} to {max(forces):.2f} N, over {len(forces)} readings.")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        main()

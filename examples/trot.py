#!/usr/bin/env python3
"""The bundled quadruped trots, and takes a push from the side, under a controller in lockstep.

    python3 examples/trot.py --view

It starts the simulator, and passes it any other arguments. Each run is the same to the last bit, even if
the controller dawdles.
"""

import argparse
import contextlib
import hashlib
import math
import os
import random
import subprocess
import sys
import time

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

LEGS = ("front_left", "front_right", "rear_left", "rear_right")
JOINTS = [f"{leg}_{joint}" for leg in LEGS for joint in ("roll", "pitch", "knee")]
HIPS = np.array([[0.19, 0.12], [0.19, -0.12], [-0.19, 0.12], [-0.19, -0.12]])
LEADS = np.array([0.0, 0.5, 0.5, 0.0])  # In cycles: diagonal legs move together.
SEGMENT, HEIGHT, LIFT = 0.2, 0.28, 0.06
CYCLE, SPEED, RATE = 0.32, 0.6, 100
PUSH_TIME, PUSH_LENGTH = 4.0, 0.2


def joint_positions(x, y, z):
    """For a foot at that place from its hip."""
    drop = math.hypot(y, z)
    bend = math.acos(min(math.hypot(x, drop) / (2 * SEGMENT), 0.98))
    return [math.atan2(y, -z), bend - math.atan2(x, drop), -2 * bend]


class Gait:
    """Raibert's rule: a foot lands under the middle of its stance, and farther out by the error of speed."""

    def __init__(self):
        self._feet, self._velocity = np.zeros((4, 2)), np.zeros(2)

    def targets(self, now, state):
        pose, twist = state.pose.pose, state.twist.twist
        heading = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        self._velocity += 0.3 * (np.array([twist.linear.x, twist.linear.y]) - self._velocity)
        wanted = np.array([SPEED * min(now, 1), np.clip(-0.5 * pose.position.y, -0.2, 0.2)])
        landing = CYCLE / 4 * self._velocity + 0.1 * (self._velocity - wanted)
        positions = []
        for foot, hip, phase in zip(self._feet, HIPS, (now / CYCLE + LEADS) % 1 * 2, strict=True):
            if phase < 1:
                turning = -2 * heading * np.array([-hip[1], hip[0]])
                foot -= (np.array([wanted[0], (wanted[1] + self._velocity[1]) / 2]) + turning) / RATE
            else:
                foot += (landing - foot) * min(4 / (RATE * CYCLE * (2 - phase)), 1)
            lift = LIFT * max(-math.sin(math.pi * phase), 0)
            positions += joint_positions(*foot, lift - HEIGHT)
        return positions


class Controller:
    def __init__(self, simulator, dawdle):
        self._simulator, self._dawdle, self._gait = simulator, dawdle, Gait()
        self._node = node = rclpy.create_node("trot")
        self._commands = node.create_publisher(JointState, "pose_sim/joint_commands", 10)
        self._pushes = node.create_publisher(WrenchStamped, "pose_sim/wrench", 10)
        self._resume = node.create_client(Trigger, "pose_sim/resume")
        self.path = {}
        """The trunk's position at each tick."""

    def start(self, push):
        """The simulator is paused, so that the first command and the push come before its first step."""
        self.spin(lambda: self._commands.get_subscription_count() and self._pushes.get_subscription_count())
        for start, force in ((PUSH_TIME, push), (PUSH_TIME + PUSH_LENGTH, 0.0)):
            message = WrenchStamped()
            message.header.frame_id, message.header.stamp = "trunk", Time(seconds=start).to_msg()
            message.wrench.force.y = force
            self._pushes.publish(message)
        self._node.create_subscription(Odometry, "pose_sim/ground_truth", self._answer, 10)
        self.spin(lambda: self.path and self._resume.service_is_ready())
        patience = Duration(seconds=0.1)
        self.spin(lambda: all(each.wait_for_all_acked(patience) for each in (self._commands, self._pushes)))
        self._resume.call_async(Trigger.Request())

    def spin(self, until):
        while not until():
            if self._simulator.poll() is not None:
                sys.exit(self._simulator.returncode)
            rclpy.spin_once(self._node, timeout_sec=0.1)

    @property
    def position(self):
        return next(reversed(self.path.values()))

    def _answer(self, state):
        now, position = Time.from_msg(state.header.stamp).nanoseconds / 1e9, state.pose.pose.position
        if now not in self.path:  # A paused simulator repeats itself.
            self.path[now] = position.x, position.y, position.z
            time.sleep(random.uniform(0, self._dawdle))
            command = JointState(name=JOINTS, position=self._gait.targets(now, state))
            command.header.stamp = state.header.stamp
            self._commands.publish(command)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--distance", type=int, default=5, choices=range(1, 1001), metavar="M", help="to 1000"
    )
    parser.add_argument("--push", type=int, default=50, choices=range(501), metavar="N", help="for 0.2 s")
    parser.add_argument(
        "--dawdle",
        type=int,
        default=0,
        choices=range(10_001),
        metavar="MS",
        help="sleep up to so long in each tick",
    )
    options, others = parser.parse_known_args()
    # Its commands must not reach a robot that happens to share the network.
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.environ.setdefault("ROS_DOMAIN_ID", "42")
    others += [] if "--ros-args" in others else ["--ros-args"]
    for setting in ("lockstep:=true", "lockstep_timeout:=0", "start_paused:=true", "publish_clock:=true"):
        others += ["-p", setting]
    with subprocess.Popen([sys.executable, "-m", "pose_sim", "run", "quadruped", *others]) as simulator:
        try:
            rclpy.init(args=[])
            controller = Controller(simulator, options.dawdle / 1e3)
            controller.start(float(options.push))
            controller.spin(
                lambda: controller.position[0] > options.distance or controller.position[2] < 0.15
            )
        finally:
            simulator.terminate()
    path = np.array(list(controller.path.values()))
    if path[-1, 2] < 0.15:
        sys.exit(f"It fell after {path[-1, 0]:.2f} m.")
    print(f"It trotted {path[-1, 0]:.2f} m in {len(path)} ticks, and strayed {abs(path[:, 1]).max():.2f} m.")
    print(f"The path's SHA-256 is {hashlib.sha256(path).hexdigest()}.")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        main()

"""What each kind of base controller publishes besides its odometry."""

import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from control_msgs import msg
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import Header

from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_stamp, to_twist
from pose_sim.ros.node.outputs import STATE_QOS
from pose_sim.ros.ros2_control.endpoints import Endpoints

logger = logging.getLogger(__name__)


class BaseReports(Endpoints):
    def __init__(self, controller: BaseController, node: Node, loop: Loop) -> None:
        self._controller, self._drive, self._node, self._loop = controller, controller.drive, node, loop
        topics = self._drive.wiring.reports
        offers: dict[str, tuple[Any, Callable[[], dict[str, Any]]]] = {
            "cmd_vel_out": (TwistStamped, self._limited_twist),
            "cmd_ackermann": (_ackermann_type(topics.get("cmd_ackermann")), self._limited_commands),
            "controller_state": (msg.SteeringControllerStatus, self._steering_state)
            if self._drive.steering
            else (msg.MecanumDriveControllerState, self._mecanum_state),
        }
        self._publishers = [
            (node.create_publisher(kind, topics[key], STATE_QOS), fields)
            for key, (kind, fields) in offers.items()
            if kind and key in topics
        ]

    def report(self) -> None:
        for publisher, fields in self._publishers:
            if publisher.get_subscription_count():
                publisher.publish(publisher.msg_type(**fields()))

    def destroy(self) -> None:
        for publisher, _ in self._publishers:
            self._node.destroy_publisher(publisher)

    def _header(self, frame: str) -> Any:
        return Header(stamp=to_stamp(self._loop.stamp()), frame_id=self._drive.wiring.prefix + frame)

    def _limited_twist(self) -> dict[str, Any]:
        return {
            "header": self._header(self._drive.wiring.base_frame),
            "twist": planar_twist(self._drive.twist),
        }

    def _limited_commands(self) -> dict[str, Any]:
        """The speed is the wheel's, in rad/s."""
        return dict(zip(("speed", "steering_angle"), self._drive.commands.tolist(), strict=True))

    def _mecanum_state(self) -> dict[str, Any]:
        corners = ("front_left", "front_right", "back_right", "back_left")
        speeds = zip(corners, self._controller.encoders()[1].tolist(), strict=True)
        return {
            "header": self._header(self._drive.wiring.odom_frame),
            "reference_velocity": planar_twist(self._controller.followed or Twist(*[math.nan] * 3)),
            **{f"{corner}_wheel_velocity": speed for corner, speed in speeds},
        }

    def _steering_state(self) -> dict[str, Any]:
        drive, count = self._drive, len(self._drive.wheels)
        positions, velocities = self._controller.encoders()
        feedback, values = ("position", positions) if drive.position_feedback else ("velocity", velocities)
        is_jazzy = hasattr(msg.SteeringControllerStatus, "linear_velocity_command")
        return {
            "header": self._header(drive.wiring.odom_frame),
            f"traction_wheels_{feedback}": values[:count].tolist(),
            "steer_positions": positions[count:].tolist(),
            "linear_velocity_command" if is_jazzy else "traction_command": drive.commands[:count].tolist(),
            "steering_angle_command": drive.commands[count:].tolist(),
        }


def planar_twist(twist: Twist) -> Any:
    return to_twist(np.array([twist.x, twist.y, 0, 0, 0, twist.yaw]))


def _ackermann_type(topic: str | None) -> Any:
    """Only this one topic needs its package."""
    if topic is None:
        return None
    try:
        from ackermann_msgs.msg import AckermannDrive
    except ImportError:
        logger.warning("%s is not published. Install ros-$ROS_DISTRO-ackermann-msgs.", topic)
        return None
    return AckermannDrive

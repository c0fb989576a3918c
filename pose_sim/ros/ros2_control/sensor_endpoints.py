"""The topics of the force-torque and IMU broadcasters."""

from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import Imu

from pose_sim.control.controllers.sensor_broadcasters import ForceTorqueBroadcaster, ImuBroadcaster
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_header, to_quaternion, to_vector, to_wrench
from pose_sim.ros.ros2_control.endpoints import StateTopic


class WrenchTopic(StateTopic):
    def __init__(self, controller: ForceTorqueBroadcaster, node: Node, loop: Loop) -> None:
        super().__init__(node, WrenchStamped, controller.topic)
        self._controller, self._loop = controller, loop

    def message(self) -> Any:
        header = to_header(self._loop.stamp(), self._controller.frame_id)
        return WrenchStamped(header=header, wrench=to_wrench(self._controller.read()))


class ImuTopic(StateTopic):
    def __init__(self, controller: ImuBroadcaster, node: Node, loop: Loop) -> None:
        super().__init__(node, Imu, controller.topic)
        self._controller, self._loop = controller, loop
        self._message = Imu(**{f"{name}_covariance": rows for name, rows in controller.covariances.items()})

    def message(self) -> Any:
        message, (orientation, angular_velocity, acceleration) = self._message, self._controller.sensor.read()
        message.header = to_header(self._loop.stamp(), self._controller.frame_id)
        message.orientation = to_quaternion(orientation)
        message.angular_velocity, message.linear_acceleration = map(
            to_vector, (angular_velocity, acceleration)
        )
        return message

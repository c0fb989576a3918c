"""A process that floods the node's four command topics, for at most a minute."""

import contextlib
import time

import rclpy
from geometry_msgs.msg import PoseStamped, Transform
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs import msg

if __name__ == "__main__":
    rclpy.init(args=[])
    node = rclpy.create_node("flooder")
    point = msg.JointTrajectoryPoint(positions=[0.3])
    pose = msg.MultiDOFJointTrajectoryPoint(transforms=[Transform()])
    messages = {
        "joint_trajectory": msg.JointTrajectory(joint_names=["hinge"], points=[point]),
        "joint_commands": JointState(name=["wheel"], velocity=[1.0]),
        "link_targets": msg.MultiDOFJointTrajectory(joint_names=["rim"], points=[pose]),
        "target_pose": PoseStamped(),
    }
    streams = [
        (node.create_publisher(type(message), f"pose_sim/{topic}", 1000), serialize_message(message))
        for topic, message in messages.items()
    ]
    end = time.monotonic() + 60
    while time.monotonic() < end:
        for publisher, data in streams:
            with contextlib.suppress(RuntimeError):  # The middleware may time out under a flood.
                publisher.publish(data)

"""A process to be stalled and killed. It subscribes to the state, and turns a joint for at most 100 s."""

import sys
import time

import rclpy
from sensor_msgs.msg import JointState

if __name__ == "__main__":
    joint, velocity = sys.argv[1:]
    rclpy.init(args=[])
    node = rclpy.create_node("peer")
    node.create_subscription(JointState, "joint_states", lambda _: None, 10)
    commands = node.create_publisher(JointState, "pose_sim/joint_commands", 10)
    for _ in range(10_000):
        commands.publish(JointState(name=[joint], velocity=[float(velocity)]))
        time.sleep(0.01)

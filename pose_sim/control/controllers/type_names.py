"""The names that ros2_controllers gives its controllers' types."""

TRAJECTORY = "joint_trajectory_controller/JointTrajectoryController"
GRIPPER = "position_controllers/GripperActionController"
PARALLEL_GRIPPER = "parallel_gripper_action_controller/GripperActionController"
BROADCASTER = "joint_state_broadcaster/JointStateBroadcaster"

# ros2_control's file for the rover.
controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    base_controller:
      type: diff_drive_controller/DiffDriveController
      node_options_args: [-r, "~/cmd_vel_unstamped:=cmd_vel"]

base_controller:
  ros__parameters:
    left_wheel_names: [left_wheel_joint]
    right_wheel_names: [right_wheel_joint]
    wheel_separation: 0.36
    wheel_radius: 0.08
    use_stamped_vel: false  # A Twist on cmd_vel, beside a TwistStamped on base_controller/cmd_vel.
    tf_frame_prefix_enable: false
    pose_covariance_diagonal: [0.001, 0.001, 0.001, 0.001, 0.001, 0.01]
    twist_covariance_diagonal: [0.001, 0.001, 0.001, 0.001, 0.001, 0.01]
    linear.x.max_velocity: 1.0
    linear.x.max_acceleration: 1.5
    angular.z.max_velocity: 2.0
    angular.z.max_acceleration: 4.0

# Velocity limits are the URDF's. MoveIt needs acceleration limits too, to time a path.
default_velocity_scaling_factor: 0.5
default_acceleration_scaling_factor: 0.5

joint_limits:
  joint1: {has_acceleration_limits: true, max_acceleration: 5.0}
  joint2: {has_acceleration_limits: true, max_acceleration: 5.0}
  joint3: {has_acceleration_limits: true, max_acceleration: 8.0}
  joint4: {has_acceleration_limits: true, max_acceleration: 8.0}
  joint5: {has_acceleration_limits: true, max_acceleration: 12.0}
  joint6: {has_acceleration_limits: true, max_acceleration: 12.0}
  joint7: {has_acceleration_limits: true, max_acceleration: 12.0}
  finger_joint: {has_acceleration_limits: true, max_acceleration: 1.0}
  right_finger_joint: {has_acceleration_limits: true, max_acceleration: 1.0}

controller_manager:
  ros__parameters:
    update_rate: 200
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    admittance_controller:
      type: admittance_controller/AdmittanceController
    force_torque_sensor_broadcaster:
      type: force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster

arm_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_joints:
      - admittance_controller/joint1
      - admittance_controller/joint2
      - admittance_controller/joint3
      - admittance_controller/joint4
      - admittance_controller/joint5
      - admittance_controller/joint6
      - admittance_controller/joint7
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true  # The measured state has the admittance's offset in it.

admittance_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    kinematics:
      plugin_name: kinematics_interface_kdl/KinematicsInterfaceKDL
      plugin_package: kinematics_interface
      base: base_link
      tip: tool
      alpha: 0.0005
    ft_sensor:
      name: wrist
      frame: {id: hand}
      filter_coefficient: 0.8
    control:
      frame: {id: base_link}
    fixed_world_frame:
      frame: {id: base_link}
    gravity_compensation:  # Of the hand and its fingers.
      frame: {id: hand}
      CoG: {pos: [0.0, 0.0, 0.0319], force: 6.867}
    admittance:  # Along z there is no spring, so the hand moves until the forces balance.
      selected_axes: [false, false, true, false, false, false]
      mass: [8.0, 8.0, 8.0, 0.5, 0.5, 0.5]
      stiffness: [4000.0, 4000.0, 0.0, 250.0, 250.0, 250.0]
      damping_ratio: [0.3, 0.3, 0.3, 0.3, 0.3, 0.3]
      joint_damping: 50.0

force_torque_sensor_broadcaster:
  ros__parameters:
    sensor_name: wrist
    frame_id: hand
    update_rate: 100

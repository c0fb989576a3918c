"""A robot that compiles quickly, with a mesh that is missing and a comment that is not valid YAML."""

WEIGHT = 9.81 * (1.0 * 0.2 + 0.5 * 0.4)
"""Gravity's torque on the level hinge."""

PENDULUM = """<?xml version="1.0"?>
<robot name="pendulum">
  <!-- note: x -->
  <link name="base">
    <visual><geometry><mesh filename="package://nowhere/base.stl"/></geometry></visual>
  </link>
  <link name="rod">
    <inertial>
      <origin xyz="0.2 0 0"/><mass value="1"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="rim">
    <inertial>
      <mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="hinge" type="revolute">
    <parent link="base"/><child link="rod"/><axis xyz="0 1 0"/>
    <limit lower="-0.7" upper="0.7" effort="30" velocity="5"/>
  </joint>
  <joint name="wheel" type="continuous">
    <parent link="rod"/><child link="rim"/><origin xyz="0.4 0 0"/><axis xyz="1 0 0"/>
  </joint>
  <ros2_control name="drives" type="system">
    <joint name="hinge"><command_interface name="position"/></joint>
    <joint name="wheel"><command_interface name="velocity"/></joint>
  </ros2_control>
</robot>
"""

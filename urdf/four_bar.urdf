<?xml version="1.0"?>
<!-- A crank and rocker. The hinge between coupler and rocker is in config/four_bar.yaml. -->
<robot name="four_bar">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="teal"><color rgba="0.05 0.58 0.62 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>
  <material name="steel"><color rgba="0.6 0.63 0.68 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0.14 0.02 0.008"/>
      <geometry><box size="0.44 0.12 0.016"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0.03 0.075"/>
      <geometry><box size="0.04 0.016 0.15"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0.03 0.15" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.026" length="0.024"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.28 0.03 0.075"/>
      <geometry><box size="0.04 0.016 0.15"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.28 0.03 0.15" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.026" length="0.024"/></geometry>
      <material name="graphite"/>
    </visual>
  </link>

  <joint name="crank_joint" type="continuous">
    <parent link="base"/>
    <child link="crank"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 -1 0"/>
    <limit effort="5" velocity="12"/>
  </joint>
  <link name="crank">
    <inertial>
      <origin xyz="0.04446 0.01066 0"/>
      <mass value="0.15"/>
      <inertia ixx="1.294e-05" ixy="7.137e-06" ixz="0" iyy="0.0001725" iyz="0" izz="0.0001708"/>
    </inertial>
    <visual>
      <origin xyz="0.04 0.012 0"/>
      <geometry><box size="0.08 0.01 0.024"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0.012 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0.08 0.012 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0.08 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="coupler_joint" type="continuous">
    <parent link="crank"/>
    <child link="coupler"/>
    <origin xyz="0.08 0 0" rpy="0 -0.86321189007 0"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="coupler">
    <inertial>
      <origin xyz="0.13 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="1.783e-05" ixy="0" ixz="0" iyy="0.002427" iyz="0" izz="0.002414"/>
    </inertial>
    <visual>
      <origin xyz="0.13 0 0"/>
      <geometry><box size="0.26 0.01 0.024"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.26 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="shell"/>
    </visual>
  </link>

  <joint name="rocker_joint" type="continuous">
    <parent link="base"/>
    <child link="rocker"/>
    <origin xyz="0.28 0 0.15" rpy="0 -1.72642378014 0"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="rocker">
    <inertial>
      <origin xyz="0.1065 0.01122 0"/>
      <mass value="0.25"/>
      <inertia ixx="1.857e-05" ixy="1.829e-05" ixz="0" iyy="0.001352" iyz="0" izz="0.001346"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0.012 0"/>
      <geometry><box size="0.2 0.01 0.024"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0.012 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0.2 0.012 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0156" length="0.011"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0.2 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>

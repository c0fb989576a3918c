<?xml version="1.0"?>
<!-- A two-joint arm, held out level. Its gears, encoders and motors are in config/backlash_arm.yaml. -->
<robot name="backlash_arm">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="teal"><color rgba="0.05 0.58 0.62 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0 0.3"/>
      <geometry><cylinder radius="0.04" length="0.6"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.01"/>
      <geometry><cylinder radius="0.12" length="0.02"/></geometry>
      <material name="graphite"/>
    </visual>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.6"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-1.2" upper="2.6" effort="40" velocity="3"/>
    <dynamics damping="0.2"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.07551 0 0"/>
      <mass value="1.8"/>
      <inertia ixx="0.001564" ixy="0" ixz="0" iyy="0.01994" iyz="0" izz="0.0201"/>
    </inertial>
    <visual>
      <origin xyz="0.16 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.03" length="0.32"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.051" length="0.09"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.03" length="0.098"/></geometry>
      <material name="teal"/>
    </visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.32 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.5" upper="2.5" effort="20" velocity="3"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.1027 0 0"/>
      <mass value="1"/>
      <inertia ixx="0.0005433" ixy="0" ixz="0" iyy="0.01323" iyz="0" izz="0.01328"/>
    </inertial>
    <visual>
      <origin xyz="0.14 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.024" length="0.28"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0408" length="0.072"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.024" length="0.08"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0.28 0 0"/>
      <geometry><sphere radius="0.036"/></geometry>
      <material name="amber"/>
    </visual>
  </link>

  <joint name="tool_joint" type="fixed">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0.28 0 0"/>
  </joint>
  <link name="tool"/>
</robot>

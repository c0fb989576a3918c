<?xml version="1.0"?>
<!-- Four equal arms on one stand, to compare the gains of their drives. -->
<robot name="four_arms">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="teal"><color rgba="0.05 0.58 0.62 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>
  <material name="steel"><color rgba="0.6 0.63 0.68 1"/></material>
  <material name="coral"><color rgba="0.88 0.35 0.3 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0 0.6" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.015" length="1.2"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 -0.6 0.31"/>
      <geometry><box size="0.04 0.04 0.62"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 -0.6 0.01"/>
      <geometry><box size="0.3 0.06 0.02"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0.6 0.31"/>
      <geometry><box size="0.04 0.04 0.62"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0.6 0.01"/>
      <geometry><box size="0.3 0.06 0.02"/></geometry>
      <material name="graphite"/>
    </visual>
  </link>

  <joint name="joint0" type="continuous">
    <parent link="base"/>
    <child link="arm0"/>
    <origin xyz="0 -0.45 0.6"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="arm0">
    <inertial>
      <origin xyz="0.335367012491 0 0"/>
      <mass value="0.792165146213"/>
      <inertia ixx="0.0004114123602" ixy="0" ixz="0" iyy="0.0107214033998" iyz="0" izz="0.0107214033998"/>
    </inertial>
    <visual>
      <origin xyz="0.2 0 0"/>
      <geometry><box size="0.4 0.03 0.03"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.4 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="coral"/>
    </visual>
  </link>

  <joint name="joint1" type="continuous">
    <parent link="base"/>
    <child link="arm1"/>
    <origin xyz="0 -0.15 0.6"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="arm1">
    <inertial>
      <origin xyz="0.335367012491 0 0"/>
      <mass value="0.792165146213"/>
      <inertia ixx="0.0004114123602" ixy="0" ixz="0" iyy="0.0107214033998" iyz="0" izz="0.0107214033998"/>
    </inertial>
    <visual>
      <origin xyz="0.2 0 0"/>
      <geometry><box size="0.4 0.03 0.03"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.4 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="amber"/>
    </visual>
  </link>

  <joint name="joint2" type="continuous">
    <parent link="base"/>
    <child link="arm2"/>
    <origin xyz="0 0.15 0.6"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="arm2">
    <inertial>
      <origin xyz="0.335367012491 0 0"/>
      <mass value="0.792165146213"/>
      <inertia ixx="0.0004114123602" ixy="0" ixz="0" iyy="0.0107214033998" iyz="0" izz="0.0107214033998"/>
    </inertial>
    <visual>
      <origin xyz="0.2 0 0"/>
      <geometry><box size="0.4 0.03 0.03"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.4 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="teal"/>
    </visual>
  </link>

  <joint name="joint3" type="continuous">
    <parent link="base"/>
    <child link="arm3"/>
    <origin xyz="0 0.45 0.6"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="arm3">
    <inertial>
      <origin xyz="0.335367012491 0 0"/>
      <mass value="0.792165146213"/>
      <inertia ixx="0.0004114123602" ixy="0" ixz="0" iyy="0.0107214033998" iyz="0" izz="0.0107214033998"/>
    </inertial>
    <visual>
      <origin xyz="0.2 0 0"/>
      <geometry><box size="0.4 0.03 0.03"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0.4 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>

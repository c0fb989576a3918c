<?xml version="1.0"?>
<!-- A gripper whose fingers ride on parallelograms, closed in config/linkage_gripper.yaml. -->
<robot name="linkage_gripper">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="teal"><color rgba="0.05 0.58 0.62 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.0349"/>
      <mass value="0.6"/>
      <inertia ixx="0.0004009" ixy="0" ixz="0" iyy="0.0007521" iyz="0" izz="0.0006441"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0225"/>
      <geometry><cylinder radius="0.036" length="0.045"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.057"/>
      <geometry><box size="0.14 0.036 0.026"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.012"/>
      <geometry><cylinder radius="0.038" length="0.006"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0225"/>
      <geometry><cylinder radius="0.036" length="0.045"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.057"/>
      <geometry><box size="0.14 0.036 0.026"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.012"/>
      <geometry><cylinder radius="0.038" length="0.006"/></geometry>
    </collision>
  </link>

  <joint name="finger_joint" type="revolute">
    <parent link="base"/>
    <child link="left_crank"/>
    <origin xyz="0.06 0 0.07"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.6" effort="4" velocity="2"/>
  </joint>
  <link name="left_crank">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="0.03"/>
      <inertia ixx="1.589e-05" ixy="0" ixz="0" iyy="1.568e-05" iyz="0" izz="6.051e-07"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
  </link>

  <joint name="left_finger_joint" type="continuous">
    <parent link="left_crank"/>
    <child link="left_finger"/>
    <origin xyz="0 0 0.06"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="left_finger">
    <inertial>
      <origin xyz="-0.01577 0 0.01828"/>
      <mass value="0.04"/>
      <inertia ixx="1.564e-05" ixy="0" ixz="2.955e-06" iyy="1.66e-05" iyz="0" izz="4.144e-06"/>
    </inertial>
    <visual>
      <origin xyz="-0.01 0 0"/>
      <geometry><box size="0.032 0.022 0.012"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="-0.019 0 0.03"/>
      <geometry><box size="0.01 0.022 0.05"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="-0.025 0 0.036"/>
      <geometry><box size="0.002 0.02 0.036"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="-0.01 0 0"/>
      <geometry><box size="0.032 0.022 0.012"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.019 0 0.03"/>
      <geometry><box size="0.01 0.022 0.05"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.025 0 0.036"/>
      <geometry><box size="0.002 0.02 0.036"/></geometry>
    </collision>
  </link>

  <joint name="left_rocker_joint" type="continuous">
    <parent link="base"/>
    <child link="left_rocker"/>
    <origin xyz="0.04 0 0.07"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="left_rocker">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="0.02"/>
      <inertia ixx="1.059e-05" ixy="0" ixz="0" iyy="1.045e-05" iyz="0" izz="4.034e-07"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="amber"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
  </link>

  <joint name="right_crank_joint" type="revolute">
    <parent link="base"/>
    <child link="right_crank"/>
    <origin xyz="-0.06 0 0.07"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.6" effort="4" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
  <link name="right_crank">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="0.03"/>
      <inertia ixx="1.589e-05" ixy="0" ixz="0" iyy="1.568e-05" iyz="0" izz="6.051e-07"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
  </link>

  <joint name="right_finger_joint" type="continuous">
    <parent link="right_crank"/>
    <child link="right_finger"/>
    <origin xyz="0 0 0.06"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="right_finger">
    <inertial>
      <origin xyz="0.01577 0 0.01828"/>
      <mass value="0.04"/>
      <inertia ixx="1.564e-05" ixy="0" ixz="-2.955e-06" iyy="1.66e-05" iyz="0" izz="4.144e-06"/>
    </inertial>
    <visual>
      <origin xyz="0.01 0 0"/>
      <geometry><box size="0.032 0.022 0.012"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.019 0 0.03"/>
      <geometry><box size="0.01 0.022 0.05"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.025 0 0.036"/>
      <geometry><box size="0.002 0.02 0.036"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="0.01 0 0"/>
      <geometry><box size="0.032 0.022 0.012"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.019 0 0.03"/>
      <geometry><box size="0.01 0.022 0.05"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.025 0 0.036"/>
      <geometry><box size="0.002 0.02 0.036"/></geometry>
    </collision>
  </link>

  <joint name="right_rocker_joint" type="continuous">
    <parent link="base"/>
    <child link="right_rocker"/>
    <origin xyz="-0.04 0 0.07"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="right_rocker">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="0.02"/>
      <inertia ixx="1.059e-05" ixy="0" ixz="0" iyy="1.045e-05" iyz="0" izz="4.034e-07"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
      <material name="amber"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.008 0.012 0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.006" length="0.014"/></geometry>
    </collision>
  </link>
</robot>

<?xml version="1.0"?>
<!-- A seven-joint arm with a parallel gripper. It starts bent, with the tool pointing down. -->
<robot name="arm">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="teal"><color rgba="0.05 0.58 0.62 1"/></material>
  <material name="steel"><color rgba="0.6 0.63 0.68 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.06091"/>
      <mass value="4"/>
      <inertia ixx="0.01399" ixy="0" ixz="0" iyy="0.01399" iyz="0" izz="0.01314"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.07" length="0.12"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.01"/>
      <geometry><cylinder radius="0.105" length="0.02"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.07" length="0.12"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.01"/>
      <geometry><cylinder radius="0.105" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base_link"/>
    <child link="link1"/>
    <origin xyz="0 0 0.14"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="120" velocity="2"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0 0.1168"/>
      <mass value="3.6"/>
      <inertia ixx="0.01942" ixy="0" ixz="0" iyy="0.01806" iyz="0" izz="0.009408"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0625"/>
      <geometry><cylinder radius="0.062" length="0.125"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.16" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.07" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.006"/>
      <geometry><cylinder radius="0.065" length="0.012"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0625"/>
      <geometry><cylinder radius="0.062" length="0.125"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.16" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.07" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="120" velocity="2"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0 0 0.04384"/>
      <mass value="3.2"/>
      <inertia ixx="0.0191" ixy="0" ixz="0" iyy="0.01558" iyz="0" izz="0.007878"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1125"/>
      <geometry><cylinder radius="0.054" length="0.155"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.056" length="0.17"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0315" length="0.176"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1125"/>
      <geometry><cylinder radius="0.054" length="0.155"/></geometry>
    </collision>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 0 0.19"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="80" velocity="2.2"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0 0 0.1315"/>
      <mass value="2.6"/>
      <inertia ixx="0.01539" ixy="0" ixz="0" iyy="0.01477" iyz="0" izz="0.004437"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0805"/>
      <geometry><cylinder radius="0.05" length="0.161"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.19" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.058" length="0.126"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.006"/>
      <geometry><cylinder radius="0.053" length="0.012"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0805"/>
      <geometry><cylinder radius="0.05" length="0.161"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.19" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.058" length="0.126"/></geometry>
    </collision>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0.19"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="2.4" effort="80" velocity="2.2"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0 0 0.03932"/>
      <mass value="2"/>
      <inertia ixx="0.009159" ixy="0" ixz="0" iyy="0.007506" iyz="0" izz="0.003499"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0995"/>
      <geometry><cylinder radius="0.044" length="0.141"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0464" length="0.146"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0261" length="0.152"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0995"/>
      <geometry><cylinder radius="0.044" length="0.141"/></geometry>
    </collision>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 0 0.17"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="30" velocity="3"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0 0 0.1143"/>
      <mass value="1.5"/>
      <inertia ixx="0.006818" ixy="0" ixz="0" iyy="0.006586" iyz="0" izz="0.001617"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0735"/>
      <geometry><cylinder radius="0.04" length="0.147"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.17" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.046" length="0.102"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.006"/>
      <geometry><cylinder radius="0.043" length="0.012"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0735"/>
      <geometry><cylinder radius="0.04" length="0.147"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.17" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.046" length="0.102"/></geometry>
    </collision>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0.17"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" effort="30" velocity="3"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0 0 0.01444"/>
      <mass value="1"/>
      <inertia ixx="0.001881" ixy="0" ixz="0" iyy="0.001155" iyz="0" izz="0.00131"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.054"/>
      <geometry><cylinder radius="0.036" length="0.062"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0368" length="0.122"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0207" length="0.128"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.054"/>
      <geometry><cylinder radius="0.036" length="0.062"/></geometry>
    </collision>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="link6"/>
    <child link="link7"/>
    <origin xyz="0 0 0.085"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="20" velocity="3"/>
  </joint>
  <link name="link7">
    <inertial>
      <origin xyz="0 0 0.009982"/>
      <mass value="0.3"/>
      <inertia ixx="0.0001108" ixy="0" ixz="0" iyy="0.0001108" iyz="0" izz="0.0001896"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0125"/>
      <geometry><cylinder radius="0.034" length="0.025"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.004"/>
      <geometry><cylinder radius="0.039" length="0.008"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0125"/>
      <geometry><cylinder radius="0.034" length="0.025"/></geometry>
    </collision>
  </link>

  <joint name="hand_joint" type="fixed">
    <parent link="link7"/>
    <child link="hand"/>
    <origin xyz="0 0 0.025"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0 0 0.02369"/>
      <mass value="0.6"/>
      <inertia ixx="0.000829" ixy="0" ixz="0" iyy="0.0002339" iyz="0" izz="0.000836"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0225"/>
      <geometry><box size="0.05 0.12 0.045"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.0475"/>
      <geometry><box size="0.024 0.112 0.005"/></geometry>
      <material name="teal"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.0225"/>
      <geometry><box size="0.05 0.12 0.045"/></geometry>
    </collision>
  </link>

  <joint name="finger_joint" type="prismatic">
    <parent link="hand"/>
    <child link="left_finger"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="60" velocity="0.15"/>
  </joint>
  <link name="left_finger">
    <inertial>
      <origin xyz="0 0.007512 0.03098"/>
      <mass value="0.05"/>
      <inertia ixx="1.557e-05" ixy="0" ixz="0" iyy="1.65e-05" iyz="3.18e-07" izz="2.363e-06"/>
    </inertial>
    <visual>
      <origin xyz="0 0.008 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.001 0.044"/>
      <geometry><box size="0.018 0.002 0.03"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="0 0.008 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
    </collision>
  </link>

  <joint name="right_finger_joint" type="prismatic">
    <parent link="hand"/>
    <child link="right_finger"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="60" velocity="0.15"/>
    <mimic joint="finger_joint"/>
  </joint>
  <link name="right_finger">
    <inertial>
      <origin xyz="0 -0.007512 0.03098"/>
      <mass value="0.05"/>
      <inertia ixx="1.557e-05" ixy="0" ixz="0" iyy="1.65e-05" iyz="-3.18e-07" izz="2.363e-06"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.008 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 -0.001 0.044"/>
      <geometry><box size="0.018 0.002 0.03"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="0 -0.008 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
    </collision>
  </link>

  <joint name="tool_joint" type="fixed">
    <parent link="hand"/>
    <child link="tool"/>
    <origin xyz="0 0 0.095"/>
  </joint>
  <link name="tool"/>

  <ros2_control name="arm" type="system">
    <hardware>
      <plugin>mock_components/GenericSystem</plugin>
    </hardware>
    <joint name="joint1">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint2">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0.4</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint3">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint4">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">1.4</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint5">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint6">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">1.3416</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="joint7">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
    <joint name="finger_joint">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0.02</param></state_interface>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
  </ros2_control>
</robot>

<?xml version="1.0"?>
<!-- A 9 kg base with two driven wheels and a caster. Its frame is on the floor, between the wheels. -->
<robot name="rover">
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="silver"><color rgba="0.8 0.82 0.85 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>

  <link name="base_link"/>
  <joint name="chassis_joint" type="fixed">
    <parent link="base_link"/>
    <child link="chassis"/>
  </joint>

  <link name="chassis">
    <inertial>
      <origin xyz="-0.07 0 0.1"/>
      <mass value="7.9"/>
      <inertia ixx="0.0658" ixy="0" ixz="0" iyy="0.1119" iyz="0" izz="0.1646"/>
    </inertial>
    <visual>
      <origin xyz="-0.07 0 0.11"/>
      <geometry><box size="0.4 0.3 0.1"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0.06 0 0.18"/>
      <geometry><cylinder radius="0.04" length="0.04"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="-0.07 0 0.11"/>
      <geometry><box size="0.4 0.3 0.1"/></geometry>
    </collision>
  </link>

  <link name="left_wheel">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.000867" ixy="0" ixz="0" iyy="0.0016" iyz="0" izz="0.000867"/>
    </inertial>
    <visual>
      <origin rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <geometry><box size="0.12 0.044 0.02"/></geometry>
      <material name="silver"/>
    </visual>
    <collision>
      <origin rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
    </collision>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="left_wheel"/>
    <origin xyz="0 0.18 0.08"/>
    <axis xyz="0 1 0"/>
    <limit effort="4" velocity="20"/>
  </joint>

  <link name="right_wheel">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.000867" ixy="0" ixz="0" iyy="0.0016" iyz="0" izz="0.000867"/>
    </inertial>
    <visual>
      <origin rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="graphite"/>
    </visual>
    <visual>
      <geometry><box size="0.12 0.044 0.02"/></geometry>
      <material name="silver"/>
    </visual>
    <collision>
      <origin rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
    </collision>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="right_wheel"/>
    <origin xyz="0 -0.18 0.08"/>
    <axis xyz="0 1 0"/>
    <limit effort="4" velocity="20"/>
  </joint>

  <link name="caster">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.000064" ixy="0" ixz="0" iyy="0.000064" iyz="0" izz="0.000064"/>
    </inertial>
    <visual>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="silver"/>
    </visual>
    <collision>
      <geometry><sphere radius="0.04"/></geometry>
    </collision>
  </link>
  <joint name="caster_joint" type="fixed">
    <parent link="base_link"/>
    <child link="caster"/>
    <origin xyz="-0.22 0 0.04"/>
  </joint>
  <gazebo reference="caster">
    <mu1>0</mu1>
    <mu2>0</mu2>
  </gazebo>

  <ros2_control name="rover" type="system">
    <hardware><plugin>mock_components/GenericSystem</plugin></hardware>
    <joint name="left_wheel_joint">
      <command_interface name="velocity"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </joint>
    <joint name="right_wheel_joint">
      <command_interface name="velocity"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </joint>
  </ros2_control>
</robot>

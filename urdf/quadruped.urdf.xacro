<?xml version="1.0"?>
<!-- A dog of 12 kg. Each leg rolls at the hip, then pitches at the hip and at the knee. -->
<robot name="quadruped" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="shell"><color rgba="0.92 0.55 0.15 1"/></material>
  <material name="metal"><color rgba="0.25 0.27 0.3 1"/></material>

  <xacro:macro name="part" params="name mass ixx iyy izz material z:=0 *shape">
    <link name="${name}">
      <inertial>
        <origin xyz="0 0 ${z}"/>
        <mass value="${mass}"/>
        <inertia ixx="${ixx}" iyy="${iyy}" izz="${izz}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual>
        <origin xyz="0 0 ${z}"/>
        <geometry><xacro:insert_block name="shape"/></geometry>
        <material name="${material}"/>
      </visual>
      <collision>
        <origin xyz="0 0 ${z}"/>
        <geometry><xacro:insert_block name="shape"/></geometry>
      </collision>
    </link>
  </xacro:macro>

  <xacro:macro name="motor" params="name parent child xyz axis lower upper">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}"/>
      <axis xyz="${axis}"/>
      <limit lower="${lower}" upper="${upper}" effort="30" velocity="25"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="leg" params="name x y">
    <xacro:part name="${name}_hip" mass="0.6" ixx="4e-4" iyy="4e-4" izz="4e-4" material="metal">
      <sphere radius="0.04"/>
    </xacro:part>
    <xacro:part name="${name}_thigh" mass="0.6" ixx="2e-3" iyy="2e-3" izz="1e-4" material="shell" z="-0.1">
      <box size="0.035 0.03 0.2"/>
    </xacro:part>
    <xacro:part name="${name}_shank" mass="0.15" ixx="4e-4" iyy="4e-4" izz="1e-5" material="metal" z="-0.09">
      <box size="0.018 0.018 0.18"/>
    </xacro:part>
    <xacro:part name="${name}_foot" mass="0.05" ixx="1e-5" iyy="1e-5" izz="1e-5" material="metal">
      <sphere radius="0.02"/>
    </xacro:part>
    <xacro:motor name="${name}_roll" parent="trunk" child="${name}_hip" xyz="${x} ${y} 0" axis="1 0 0"
                 lower="-0.8" upper="0.8"/>
    <xacro:motor name="${name}_pitch" parent="${name}_hip" child="${name}_thigh" xyz="0 0 0" axis="0 1 0"
                 lower="-1" upper="2.5"/>
    <xacro:motor name="${name}_knee" parent="${name}_thigh" child="${name}_shank" xyz="0 0 -0.2" axis="0 1 0"
                 lower="-2.6" upper="-0.3"/>
    <joint name="${name}_ankle" type="fixed">
      <parent link="${name}_shank"/>
      <child link="${name}_foot"/>
      <origin xyz="0 0 -0.2"/>
    </joint>
  </xacro:macro>

  <xacro:part name="trunk" mass="6.4" ixx="0.02" iyy="0.1" izz="0.11" material="shell">
    <box size="0.44 0.17 0.09"/>
  </xacro:part>
  <xacro:leg name="front_left" x="0.19" y="0.12"/>
  <xacro:leg name="front_right" x="0.19" y="-0.12"/>
  <xacro:leg name="rear_left" x="-0.19" y="0.12"/>
  <xacro:leg name="rear_right" x="-0.19" y="-0.12"/>
</robot>

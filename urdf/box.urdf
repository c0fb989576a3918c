<?xml version="1.0"?>
<!-- A 1 kg box, for the arm to carry. Its frame is in the handle on top. -->
<robot name="box">
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="amber"><color rgba="0.95 0.62 0.15 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 -0.06841"/>
      <mass value="1"/>
      <inertia ixx="0.002089" ixy="0" ixz="0" iyy="0.002088" iyz="0" izz="0.002347"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.07"/>
      <geometry><box size="0.12 0.12 0.1"/></geometry>
      <material name="amber"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.005"/>
      <geometry><box size="0.03 0.04 0.03"/></geometry>
      <material name="graphite"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.07"/>
      <geometry><box size="0.12 0.12 0.1"/></geometry>
    </collision>
  </link>
</robot>

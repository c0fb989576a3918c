<?xml version="1.0"?>
<!-- The arm of the example recordings, as its maker would describe it: no gains, rotors or friction. -->
<robot name="three_joint_arm">
  <link name="base"/>

  <joint name="waist" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="80" velocity="6"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.08"/>
      <mass value="3"/>
      <inertia ixx="0.012" ixy="0" ixz="0" iyy="0.012" iyz="0" izz="0.008"/>
    </inertial>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="80" velocity="6"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.18 0 0"/>
      <mass value="2.2"/>
      <inertia ixx="0.003" ixy="0" ixz="0" iyy="0.032" iyz="0" izz="0.032"/>
    </inertial>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.4 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="40" velocity="6"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.15 0 0"/>
      <mass value="1.2"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.012" iyz="0" izz="0.012"/>
    </inertial>
  </link>
</robot>

<?xml version="1.0"?>
<!-- A bin with a hinged lid:  refscene family=specimen family.asset=examples/specimens/bin.urdf -->
<robot name="bin">
  <link name="body">
    <visual>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.16 0.14 0.2"/></geometry>
      <material name="green"><color rgba="0.2 0.5 0.3 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.16 0.14 0.2"/></geometry>
    </collision>
  </link>
  <link name="lid">
    <inertial>
      <mass value="0.73519"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.07 0.006"/>
      <geometry><box size="0.17 0.14 0.012"/></geometry>
      <material name="yellow"><color rgba="0.9 0.75 0.2 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 -0.07 0.006"/>
      <geometry><box size="0.17 0.14 0.012"/></geometry>
    </collision>
  </link>
  <joint name="hinge" type="revolute">
    <parent link="body"/>
    <child link="lid"/>
    <origin xyz="0 0.07 0.201"/>
    <axis xyz="-1 0 0"/>
    <limit lower="0" upper="1.4" effort="10" velocity="1"/>
    <dynamics damping="0.04173" friction="0.02917"/>
  </joint>
</robot>

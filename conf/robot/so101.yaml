# It reaches 47 cm, so it needs a small scene, such as experiment=small_table.
name: so101
description: an SO101 arm, whose gripper has one fixed jaw
credit: SO-101 model by The Robot Studio, Apache-2.0, as distributed in example-robot-data.
urdf: package://example-robot-data/robots/so_arm_description/urdf/so101.urdf

hand: gripper_link
hand_rpy_deg: [0.0, 180.0, -90.0]
tcp_offset_m: [-0.0002, -0.0079, 0.0954]  # on the fixed jaw
finger_joints: [gripper]
pads: {moving_jaw_so101_v1_link: [-0.0122, -0.071, 0.019], gripper_link: [-0.0079, -0.0002, -0.0954]}
home: [0.0448, -0.1824, 0.2624, 1.4908, -1.4773]

# What the planner keeps clear of obstacles, and of the arm itself.
arm_radius_m: 0.038
gripper_boxes_m:
  - [[-0.028, -0.036, -0.002], [0.025, 0.032, 0.064]]
  - [[-0.009, -0.027, 0.063], [0.009, 0.033, 0.107]]
capsules:
  base_link: [[0.017, 0.0, -0.001], [0.017, 0.0, 0.045], 0.057]
  shoulder_link: [[-0.035, 0.0, -0.032], [-0.016, 0.002, 0.024], 0.038]
  upper_arm_link: [[-0.109, -0.013, 0.02], [0.0, -0.013, 0.02], 0.04]
  lower_arm_link: [[-0.117, 0.003, 0.02], [0.0, 0.003, 0.02], 0.034]
  wrist_link: [[-0.002, -0.061, 0.022], [-0.002, -0.008, 0.022], 0.035]

arm_drive: {stiffness: 330.0, damping: 33.0, armature: 0.01}  # N m/rad, N m s/rad, kg m²
finger_drive: {stiffness: 2000.0, damping: 100.0, max_effort: 20.0, armature: 0.5}  # for each pad: N/m, N s/m, N, kg
contact: {friction: 0.5, restitution: 0.0}
gravity: compensated
links: {}

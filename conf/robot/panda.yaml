name: panda
description: a Franka Emika Panda arm with its two-finger hand
credit: >-
  Franka Emika Panda model: franka_description by Franka Emika GmbH, Apache-2.0,
  as distributed in example-robot-data.
urdf: package://example-robot-data/robots/panda_description/urdf/panda.urdf

hand: panda_hand
tcp_offset_m: [0.0, 0.0, 0.1034]
finger_joints: [panda_finger_joint1, panda_finger_joint2]

# What the planner keeps clear of obstacles.
arm_radius_m: 0.06
gripper_boxes_m:
  - [[-0.032, -0.105, -0.026], [0.032, 0.105, 0.066]]
  - [[-0.011, -0.067, 0.058], [0.011, 0.067, 0.113]]

arm_drive: {stiffness: 400.0, damping: 80.0}  # N m/rad, N m s/rad
finger_drive: {stiffness: 2000.0, damping: 100.0, max_effort: 20.0}  # N/m, N s/m, N
contact: {friction: 0.5, restitution: 0.0}
gravity: compensated  # or: acts

# The masses (kg) and inertias (kg m²) of Isaac Sim's Panda, 18.00 kg in all, in place of the URDF's.
links:
  panda_link0: {mass: 2.8142028, inertia: [0.0129887, 0.0165355, 0.0203312]}
  panda_link1: {mass: 2.3599997, inertia: [0.0186864, 0.0143790, 0.00906812]}
  panda_link2: {mass: 2.3795187, inertia: [0.0190389, 0.00914291, 0.0146975]}
  panda_link3: {mass: 2.6498823, inertia: [0.0129300, 0.0150242, 0.0142735]}
  panda_link4: {mass: 2.6948018, inertia: [0.0133875, 0.0145143, 0.0155176]}
  panda_link5: {mass: 2.9812818, inertia: [0.0325566, 0.0270660, 0.0115023]}
  panda_link6: {mass: 1.1285807, inertia: [0.00260526, 0.00398972, 0.00470486]}
  panda_link7: {mass: 0.40529126, inertia: [0.000631659, 0.000631964, 0.00106077]}
  panda_hand: {mass: 0.5583305, inertia: [0.00233944, 0.000578279, 0.00213103]}
  panda_leftfinger:
    mass: 0.014055223
    inertia: [4.20413e-6, 3.90264e-6, 1.33475e-6]
    collider: {mesh: ../meshes/collision/finger.stl}
  panda_rightfinger:
    mass: 0.014055223
    inertia: [4.20413e-6, 3.90264e-6, 1.33475e-6]
    collider: {mesh: ../meshes/collision/finger.stl, yaw_deg: 180.0}

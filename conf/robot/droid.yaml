# The arm and the gripper of the DROID platform.
name: droid
description: a Franka Emika Panda arm with a linked two-finger Robotiq gripper
credit: >-
  Franka Emika Panda model: franka_description by Franka Emika GmbH, Apache-2.0, as distributed in example-robot-data.
  Robotiq 2F-85 model, as distributed in airo-models by the AIRO lab of Ghent University, MIT.
urdf: package://example-robot-data/robots/panda_description/urdf/panda.urdf
attach: {urdf: package://airo-models/grippers/robotiq_2f_85/urdf/robotiq_2f_85.urdf, to: panda_link8, rpy_deg: [0.0, 0.0, 90.0]}

hand: base_link_inertia
tcp_offset_m: [0.0, 0.0, 0.15]
finger_joints: [finger_joint]
pads: {left_inner_finger: [0.0, -0.0252, 0.0422], right_inner_finger: [0.0, -0.0252, 0.0422]}
home: [0.0, -0.6283, 0.0, -2.5133, 0.0, 1.885, 0.0]

# What the planner keeps clear of obstacles, and of the arm itself.
arm_radius_m: 0.06
gripper_boxes_m:
  - [[-0.038, -0.075, -0.003], [0.038, 0.075, 0.097]]
  - [[-0.017, -0.075, 0.096], [0.017, 0.075, 0.164]]
capsules:
  panda_link0: [[-0.021, 0.013, 0.052], [-0.052, 0.013, 0.037], 0.122]
  panda_link1: [[-0.001, 0.016, -0.135], [0.001, -0.073, 0.001], 0.091]
  panda_link2: [[0.0, 0.001, 0.071], [0.0, -0.14, -0.016], 0.089]
  panda_link3: [[0.084, 0.052, -0.015], [0.014, -0.002, -0.068], 0.088]
  panda_link4: [[0.003, 0.015, 0.053], [-0.068, 0.07, -0.002], 0.088]
  panda_link5: [[0.004, 0.084, -0.004], [0.002, -0.006, -0.198], 0.087]
  panda_link6: [[0.089, 0.013, -0.001], [0.02, -0.012, 0.015], 0.078]
  panda_link7: [[0.031, 0.032, 0.081], [-0.002, -0.002, 0.079], 0.052]

arm_drive: {stiffness: 400.0, damping: 80.0}  # N m/rad, N m s/rad
finger_drive: {stiffness: 2000.0, damping: 100.0, max_effort: 20.0, armature: 0.5}  # for each pad: N/m, N s/m, N, kg
contact: {friction: 0.5, restitution: 0.0}
gravity: compensated
links: {}

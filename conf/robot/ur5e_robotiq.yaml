name: ur5e_robotiq
description: a Universal Robots UR5e arm with a linked two-finger Robotiq gripper
credit: UR5e and Robotiq 2F-85 models, as distributed in airo-models by the AIRO lab of Ghent University, MIT.
urdf: package://airo-models/arms/ur5e/ur5e.urdf
attach: {urdf: package://airo-models/grippers/robotiq_2f_85/urdf/robotiq_2f_85.urdf, to: tool0}

hand: gripper_base_link_inertia
tcp_offset_m: [0.0, 0.0, 0.15]
finger_joints: [finger_joint]
pads: {left_inner_finger: [0.0, -0.0252, 0.0422], right_inner_finger: [0.0, -0.0252, 0.0422]}
home: [-0.39, -1.85, 1.75, -1.4708, -1.5708, -0.39]

# What the planner keeps clear of obstacles, and of the arm itself.
arm_radius_m: 0.07
gripper_boxes_m:
  - [[-0.038, -0.075, -0.003], [0.038, 0.075, 0.097]]
  - [[-0.017, -0.075, 0.096], [0.017, 0.075, 0.164]]
capsules:
  base_link: [[0.0, 0.0, 0.012], [0.0, 0.04, 0.016], 0.07]
  shoulder_link: [[0.0, -0.007, -0.004], [0.0, -0.007, 0.0], 0.089]
  upper_arm_link: [[0.001, -0.002, 0.143], [-0.424, -0.001, 0.13], 0.091]
  forearm_link: [[-0.008, 0.0, 0.029], [-0.392, -0.001, -0.003], 0.073]
  wrist_1_link: [[0.0, 0.001, -0.02], [0.0, 0.001, -0.001], 0.066]
  wrist_2_link: [[0.0, -0.008, -0.004], [0.0, 0.013, -0.004], 0.057]
  wrist_3_link: [[0.0, -0.001, -0.031], [0.001, -0.003, -0.019], 0.042]

arm_drive: {stiffness: 1800.0, damping: 180.0, armature: 0.06}  # N m/rad, N m s/rad, kg m²
finger_drive: {stiffness: 2000.0, damping: 100.0, max_effort: 20.0, armature: 0.5}  # for each pad: N/m, N s/m, N, kg
contact: {friction: 0.5, restitution: 0.0}
gravity: compensated
links: {}

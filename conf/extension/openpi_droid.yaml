# A benchmark of one of openpi's DROID checkpoints, such as pi05_droid, as openpi's DROID example drives the robot.
defaults:
  - benchmark
  - _self_
  - override /robot@_global_.robot: droid

# DROID's cameras are 16:9. The wrist camera's place is a guess, and not a calibration.
wrist_camera: {eye: [0.07, 0.0, 0.03], forward: [-0.35, 0.0, 1.0], fovy_deg: 52.0, width: 320, height: 180}
cameras:
  exterior: {eye: '???', target: '???', fovy_deg: 68.0, width: 320, height: 180}  # give these for your scene
extension_cfg_dict:
  benchmark:
    action_frequency: 15
    timeout_per_episode: 40.0  # 600 actions
    policy:
      stereotype: openpi
      address: ws://127.0.0.1:8000
      images: {observation/exterior_image_1_left: exterior, observation/wrist_image_left: wrist_cam}
      image_size: [224, 224]
      state: {observation/joint_position: arm, observation/gripper_position: gripper}
      gripper_at_one: closed
      gripper_threshold: 0.5
      action_space: measured_delta
      action_clip: 1.0
      action_scale: 0.2
      actions_per_chunk: 8
      short_chunks: refuse

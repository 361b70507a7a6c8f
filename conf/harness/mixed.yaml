# A planner with skills, which may also delegate to a remote policy.
defaults: [skills, _self_]

remote:
  address: ws://127.0.0.1:8000
  api_key_env: null
  connect_timeout_s: 10.0
  reply_timeout_s: 30.0
  chunk: 50
  executed: 10
  image_size: [224, 224]
  history_frames: 25
  history_every: 20  # actions
  hold_m: 0.02
  hold_deg: 10.0
  hold_gripper: 0.2

# A planner with skills, which may also delegate to a remote policy.
defaults: [skills, _self_]

remote:
  address: ws://127.0.0.1:8000
  api_key_env: null
  connect_timeout_s: 10.0
  reply_timeout_s: 30.0
  first_reply_timeout_s: 300.0
  chunk: 50
  executed: 10
  image_size: [224, 224]
  image_fit: pad  # or stretch
  images: null  # the camera for each key of a request; null sends each camera as observation/<camera>
  state_key: observation/state
  history_key: observation/history
  gripper_at_one: open  # or closed
  history_frames: 25
  history_every: 20  # actions
  hold_m: 0.02
  hold_deg: 10.0
  hold_gripper: 0.2

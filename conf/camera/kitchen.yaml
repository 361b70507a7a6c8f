# A camera has either `target` or `forward`. With `rendered: false` it is only written to the USD.
reference_match:
  eye: [1.93489, -1.63035, 1.5261]
  target: null
  forward: [-0.658076, 0.616647, -0.432068]
  roll_deg: 4.0697  # anticlockwise, as seen from behind the camera
  fovy_deg: 29.2663
  width: 1424
  height: 1124
  rendered: true
workspace:
  eye: [1.45, 1.35, 1.55]
  target: [-0.119, 0.006, 0.169]
  forward: null
  roll_deg: 0.0
  fovy_deg: 38.4
  width: 1280
  height: 960
  rendered: true

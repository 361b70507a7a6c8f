# One SO-101 at a table, for `refscene hardware`. Every number here must be measured on your own cell.
# Lengths are in metres, orientations are w, x, y, z, and z is up.
arms:
  robot:
    base: {position: [0.0, 0.0, 0.0]}
surface: {height: 0.0, x: [-0.1, 0.5], y: [-0.3, 0.3]}
cameras:  # by their names in LeRobot's robot. A pose is that of OpenCV's camera frame
  head:
    {fx: 615.0, fy: 615.0, cx: 320.0, cy: 240.0,
     pose: {position: [0.25, 0.0, 0.6], orientation: [0.0, 0.707107, -0.707107, 0.0]}}

lerobot:
  robot:  # as LeRobot's --robot. options
    type: so101_follower
    port: /dev/ttyACM0
    id: my_arm
    use_degrees: true
    cameras:
      head: {type: intelrealsense, serial_number_or_name: "0123456789", width: 640, height: 480, fps: 30, use_depth: true}
  joints:  # LeRobot's value is offset + scale × refscene's, which is in radians, or from 0 to 1 for the gripper
    robot:
      - {key: shoulder_pan.pos, scale: 57.29578}
      - {key: shoulder_lift.pos, scale: 57.29578}
      - {key: elbow_flex.pos, scale: 57.29578}
      - {key: wrist_flex.pos, scale: 57.29578}
      - {key: wrist_roll.pos, scale: 57.29578}
      - {key: gripper.pos, scale: 80.0}

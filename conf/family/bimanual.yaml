# Lengths are in metres, and the floor is z = 0. The arms stand on the table and face +x.
_target_: refscene.families.bimanual.Bimanual
name: bimanual

task: pen_holder  # or center_three, instructed_pick, align, stack

# Each range is drawn from uniformly. `mass` (kg) and `contact_friction` are θ.
cubes:
  {mass: [0.03, 0.3], contact_friction: [0.3, 0.7], edge: [0.036, 0.046],
   x: [0.36, 0.6], y: [-0.3, 0.3], yaw_deg: [-45.0, 45.0], spacing: 0.11}
pens:  # in a row along x, on the side that the holder is not on
  {mass: [0.008, 0.02], contact_friction: [0.22, 0.4], length: 0.13, thickness: 0.014,
   x: [0.34, 0.57], y: [0.24, 0.29], yaw_deg: [84.0, 96.0], spacing: 0.068}
holder:
  {mass: [0.08, 0.14], contact_friction: [0.22, 0.4], width: 0.062, height: 0.1, wall: 0.003, floor: 0.012,
   x: [0.46, 0.54], y: [0.1, 0.16], yaw_deg: [-62.0, -42.0]}
marks: {center: [0.48, 0.0], mat: [0.1, 0.26], line_length: 0.4, clear: 0.055}

probes:  # efforts are in N
  shown:
    launch: {kind: slide, subject: object_*, surface: table, start: [0.4, 0.0], direction_deg: 0.0, speed: 0.6, efforts: [0.0], each_s: 0.3, reach: 0.2}
    push:
      {kind: slide, subject: object_*, surface: table, start: [0.4, 0.0], direction_deg: 0.0, each_s: 0.1, reach: 0.2,
       efforts: [0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.22, 0.33, 0.5, 0.75, 1.1, 1.7, 2.5, 3.8]}
  scored:
    glide: {kind: slide, subject: object_*, surface: table, start: [0.5, 0.1], direction_deg: 250.0, speed: 0.5, efforts: [0.0], each_s: 0.25, reach: 0.2}
    shove:
      {kind: slide, subject: object_*, surface: table, start: [0.5, 0.1], direction_deg: 250.0, each_s: 0.1, reach: 0.15,
       efforts: [0.04, 0.08, 0.16, 0.3, 0.6, 1.2, 2.4, 4.8]}

table: {x: [-0.2, 0.85], y: [-0.7, 0.7], height: 0.75, thickness: 0.04, friction: 0.2}
physics: {gravity: 9.81, steps_per_second: 240, bounce_threshold_m_s: 0.1}
left: {position: [0.0, 0.4], yaw_deg: 0.0, home: [0.0, -0.45, 0.0, -2.45, 0.0, 2.0, 0.785398], finger_opening: 0.04}
right: {position: [0.0, -0.4], yaw_deg: 0.0, home: '${..left.home}', finger_opening: 0.04}

# Colours are linear RGB. The detector knows objects by their hue, so all else is nearly grey.
appearances:
  table: {color: [0.5, 0.49, 0.46], roughness: 0.6}
  legs: {color: [0.05, 0.05, 0.055], roughness: 0.4}
  mark: {color: [0.04, 0.04, 0.045], roughness: 0.9}
  floor: {color: [0.2, 0.2, 0.21], roughness: 0.6}
  wall: {color: [0.5, 0.54, 0.58], roughness: 0.9}
  red: {color: [0.6, 0.03, 0.025], roughness: 0.45}
  green: {color: [0.03, 0.35, 0.05], roughness: 0.45}
  blue: {color: [0.03, 0.11, 0.6], roughness: 0.45}
  yellow: {color: [0.7, 0.5, 0.02], roughness: 0.45}
  purple: {color: [0.25, 0.04, 0.42], roughness: 0.45}
lights:
  dome: {kind: dome, intensity: 500.0}
  key: {kind: distant, intensity: 1500.0, angle_deg: 14.0, direction: [-0.45, 0.3, -0.85]}

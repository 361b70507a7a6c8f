# Lengths are in metres. The table is centred on the z axis, and the floor is z = 0.
_target_: refscene.families.tabletop.Tabletop
name: tabletop

objects: 1  # the first is the one that is pushed

# Each is drawn uniformly from its range. The objects' θ come from `materials`.
theta:
  table:
    contact_friction: [0.2, 0.6]
  drawer:
    mass: [0.4, 1.2]  # kg
  drawer_slide:
    joint_damping: [2.0, 8.0]  # N s/m
    joint_friction: [0.3, 1.2]  # N

# The `partial` conditions disclose one quantity of each line, for each label that it matches.
partial:
  object_*: [mass, contact_friction, restitution]
  drawer_slide: [joint_damping, joint_friction]

# Efforts are in N. An agent sees the motion of the `shown`; its estimate is judged on the `scored`.
probes:
  shown:
    steady: {kind: joint, subject: drawer_slide, efforts: [1.8], each_s: 1.2, reach: 0.19}
    kick: {kind: joint, subject: drawer_slide, efforts: [6.0, 0.0, 0.0, 0.0, 0.0, 0.0], each_s: 0.1, reach: 0.19}
    ramp: {kind: joint, subject: drawer_slide, efforts: [0.5, 0.7, 0.9, 1.1, 1.3, 1.5], each_s: 0.25, reach: 0.19}
    launch: {kind: slide, subject: object_*, surface: table, start: [-0.1, 0.0], direction_deg: 0.0, speed: 0.8, efforts: [0.0], each_s: 0.45, reach: 0.2}
    nudge: {kind: slide, subject: object_*, surface: table, start: [0.0, -0.1], direction_deg: 90.0, speed: 0.7, efforts: [0.0], each_s: 0.4, reach: 0.2}
    fling: {kind: slide, subject: object_*, surface: table, start: [0.1, 0.1], direction_deg: 225.0, speed: 1.0, efforts: [0.0], each_s: 0.4, reach: 0.2}
    push:  # one ladder of forces for foam and for aluminum
      {kind: slide, subject: object_*, surface: table, start: [-0.1, 0.0], direction_deg: 0.0, each_s: 0.1, reach: 0.2,
       efforts: [0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.22, 0.33, 0.5, 0.75, 1.1, 1.7, 2.5, 3.8, 5.6, 8.4, 12.6]}
    drop: {kind: drop, subject: object_*, surface: table, start: [0.0, 0.0], height: 0.15, duration_s: 0.45}
  scored:
    pulses: {kind: joint, subject: drawer_slide, efforts: [3.0, 0.0, 0.0, 3.0, 0.0, 0.0], each_s: 0.15, reach: 0.19}
    easing: {kind: joint, subject: drawer_slide, efforts: [2.2, 1.4, 0.8, 0.4], each_s: 0.25, reach: 0.19}
    glide: {kind: slide, subject: object_*, surface: table, start: [0.1, 0.05], direction_deg: 200.0, speed: 0.6, efforts: [0.0], each_s: 0.35, reach: 0.2}
    shove:
      {kind: slide, subject: object_*, surface: table, start: [0.1, 0.05], direction_deg: 200.0, each_s: 0.1, reach: 0.15,
       efforts: [0.04, 0.08, 0.16, 0.3, 0.6, 1.2, 2.4, 4.8, 9.6]}
    fall: {kind: drop, subject: object_*, surface: table, start: [0.1, 0.05], height: 0.08, duration_s: 0.3}

cube:
  classes: [wood, abs_plastic, cardboard, aluminum, foam]  # equally likely
  edge: [0.045, 0.07]
  x: [-0.2, 0.25]
  y: [-0.1, 0.1]
  yaw_deg: [-30.0, 30.0]
  spawn_gap: 0.001
  max_restitution: 0.8
  colors: [[0.6, 0.04, 0.03], [0.04, 0.14, 0.6], [0.05, 0.35, 0.07], [0.75, 0.6, 0.04]]  # in turn

# Density in kg/m³. `roughness` and `metallic` are only seen.
materials:
  wood: {words: wood, density: [400.0, 900.0], friction: [0.25, 0.6], restitution: [0.3, 0.6], roughness: 0.55}
  abs_plastic: {words: ABS plastic, density: [1020.0, 1080.0], friction: [0.2, 0.5], restitution: [0.4, 0.7], roughness: 0.25}
  cardboard: {words: cardboard, density: [100.0, 700.0], friction: [0.3, 0.6], restitution: [0.1, 0.3], roughness: 0.85}
  aluminum: {words: aluminum, density: [2640.0, 2810.0], friction: [0.25, 0.6], restitution: [0.4, 0.7], roughness: 0.4, metallic: 0.8}
  foam: {words: foam, density: [30.0, 120.0], friction: [0.5, 1.0], restitution: [0.1, 0.4], roughness: 1.0}

# A drawn cube is refused, and another drawn, unless it passes these.
gates:
  attempts: 500  # for each object
  mass: [0.005, 2.0]  # kg
  topple_margin: 0.15  # how far, relatively, its friction is from the one at which it would tip
  edge_margin: 0.04
  spacing: 0.16  # between centres, and from a centre to the path of the push

fixed:
  floor: {friction: 0.5, restitution: 0.0}
  drawer: {friction: 0.5, restitution: 0.0}
  table_restitution: 0.0

physics: {gravity: 9.81, steps_per_second: 240, bounce_threshold_m_s: 0.1}

table: {top: [0.8, 0.6, 0.04], height: 0.4, leg: 0.05, leg_inset: 0.04}
drawer: {size: [0.3, 0.25, 0.08], center: [0.25, 0.0, 0.315], travel: 0.25, handle: [0.02, 0.1, 0.015]}
floor: [20.0, 20.0, 0.1]

robot:
  position: [0.4, -0.45]
  yaw_deg: 90.0
  home: [0.0, -0.785398, 0.0, -2.356194, 0.0, 1.570796, 0.785398]  # rad
  finger_opening: 0.0
pedestal: [0.2, 0.2, 0.2]

push:
  direction_deg: 90.0  # from +x towards +y
  standoff: 0.03  # from the cube to where the TCP starts
  length: 0.1
  approach_height: 0.12
  waypoints: 5
  timing:
    approach: {move_s: 1.5, dwell_s: 0.75}
    pre_push: {move_s: 1.0, dwell_s: 0.75}
    push: {move_s: 2.0, dwell_s: 0.75}
    hold_s: 0.5
  ik: {iterations: 300, damping: 0.05, position_tolerance_m: 0.001, orientation_tolerance_rad: 0.01}
  max_joint_step_rad: 0.5

# Colours are linear RGB.
appearances:
  table:
    color: [0.55, 0.38, 0.21]
    roughness: 0.5
    texture: {pattern: wood, size_m: 0.9, accent: [0.36, 0.21, 0.1]}
  drawer:
    color: [0.22, 0.09, 0.36]
    roughness: 0.5
    texture: {pattern: wood, size_m: 0.9, accent: [0.14, 0.05, 0.25]}
  handle: {color: [0.05, 0.05, 0.055], roughness: 0.35}
  pedestal: {color: [0.12, 0.125, 0.135], roughness: 0.5}
  leaves: {color: [0.05, 0.18, 0.04], roughness: 0.7}

# Seen, never simulated, and drawn from a random stream of its own.
room:
  wall: {distance: 2.2, length: 5.4, thickness: 0.05, height: 2.6}  # one towards -x, one towards -y
  wall_colors: [[0.75, 0.73, 0.68], [0.5, 0.6, 0.68], [0.55, 0.63, 0.5], [0.72, 0.6, 0.48]]
  floors:
    - {color: [0.3, 0.3, 0.31], roughness: 0.6, texture: {pattern: granite, size_m: 1.5, accent: [0.17, 0.17, 0.18]}}
    - {color: [0.2, 0.11, 0.055], roughness: 0.45, texture: {pattern: planks, size_m: 1.8, accent: [0.05, 0.025, 0.012]}}
    - {color: [0.52, 0.5, 0.45], roughness: 0.4, texture: {pattern: tiles, size_m: 1.6, accent: [0.2, 0.19, 0.17]}}
    - {color: [0.1, 0.15, 0.2], roughness: 0.9, texture: {pattern: granite, size_m: 0.8, accent: [0.06, 0.09, 0.13]}}
  props:  # `size` is a range for each of x, y and z; a round prop's y is its x
    cabinet: {kind: cabinet, size: [[0.35, 0.5], [0.5, 0.8], [0.5, 0.9]], colors: [[0.7, 0.69, 0.65], [0.25, 0.14, 0.07], [0.08, 0.13, 0.2]]}
    bin: {kind: bin, size: [[0.22, 0.3], [0.22, 0.3], [0.3, 0.45]], colors: [[0.04, 0.04, 0.045], [0.05, 0.16, 0.38], [0.4, 0.41, 0.42]]}
    plant_pot: {kind: plant, size: [[0.25, 0.36], [0.25, 0.36], [0.45, 0.75]], colors: [[0.42, 0.15, 0.07], [0.7, 0.68, 0.62]]}
    box_stack_0: {kind: boxes, size: [[0.25, 0.4], [0.25, 0.4], [0.3, 0.6]], colors: [[0.42, 0.27, 0.13], [0.5, 0.36, 0.2]]}
    box_stack_1: {kind: boxes, size: [[0.25, 0.4], [0.25, 0.4], [0.3, 0.6]], colors: [[0.42, 0.27, 0.13], [0.62, 0.6, 0.55]]}
  radius: [0.9, 2.0]
  attempts: 400  # for each prop
  table_gap: 0.3
  robot_gap: 0.45
  prop_gap: 0.05
  seen_fraction: 0.25  # of what a camera has of a prop in its frame, the least that must not be hidden
  lights:
    dome: [150.0, 400.0]
    key: [400.0, 800.0]
    key_azimuth_deg: [20.0, 160.0]
    key_elevation_deg: [40.0, 70.0]
    key_angle_deg: 10.0
    exposure: 1.3  # in stops, on both

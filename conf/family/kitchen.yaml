# Lengths are in metres. The island's front is the plane x = 0, it is centred on y = 0, and the floor is z = 0.
_target_: refscene.families.kitchen.Kitchen
name: kitchen

# Each is drawn uniformly from its range.
theta:
  drawer:
    mass: [0.8, 2.5]  # kg
    contact_friction: [0.3, 0.7]
  drawer_slide:
    joint_damping: [2.0, 10.0]  # N s/m
    joint_friction: [0.5, 3.0]  # N
  handle:
    contact_friction: [0.5, 1.0]

# The `partial` conditions disclose one quantity of each line.
partial:
  drawer_slide: [joint_damping, joint_friction]

# Efforts are in N. An agent sees the motion of the `shown`; its estimate is judged on the `scored`.
probes:
  shown:
    steady: {kind: joint, subject: drawer_slide, efforts: [4.0], each_s: 1.2, reach: 0.19}
    kick: {kind: joint, subject: drawer_slide, efforts: [12.0, 0.0, 0.0, 0.0, 0.0, 0.0], each_s: 0.1, reach: 0.19}
    ramp: {kind: joint, subject: drawer_slide, efforts: [1.0, 1.5, 2.0, 2.5, 3.0, 3.5], each_s: 0.25, reach: 0.19}
  scored:
    pulses: {kind: joint, subject: drawer_slide, efforts: [6.0, 0.0, 0.0, 6.0, 0.0, 0.0], each_s: 0.15, reach: 0.19}
    easing: {kind: joint, subject: drawer_slide, efforts: [5.0, 3.3, 2.0, 1.0], each_s: 0.25, reach: 0.19}

fixed:
  cabinet: {friction: 0.5, restitution: 0.0}
  floor: {friction: 0.8, restitution: 0.0}
  drawer_restitution: 0.0
  handle_restitution: 0.0

physics: {gravity: 9.81, steps_per_second: 240, bounce_threshold_m_s: 0.1}

island:
  width: 0.93
  depth: 0.669
  height: 0.86  # without the countertop
  panel: 0.018
  countertop: 0.04
  overhang: 0.025
  top_rail: 0.01
  opening: 0.19  # the height of the drawer's opening
  mid_rail: 0.06
  plinth: 0.012
  gap: 0.003  # round the doors and the drawer's front
  door_frame: 0.06
  knob: 0.026
  bevel: 0.002

drawer:
  front: 0.019
  depth: 0.5
  height: 0.12
  wall: 0.012
  side_clearance: 0.012
  floor_clearance: 0.006
  travel: 0.4

handle: {length: 0.16, thickness: 0.014, standoff: 0.035, post: 0.012, post_inset: 0.012}

robot:
  position: [0.655, -0.026]
  yaw_deg: 180.0
  home: [0.0, -0.6, 0.0, -2.6, 0.0, 2.0, 0.7854]  # rad
  finger_opening: 0.04

floor: {size: 12.0, thickness: 0.1, tile_pitch: 0.576, tile_offset: [0.196, 0.102], grout: 0.024}

# Seen, never simulated. Set a piece to null to leave it out.
background:
  back_counter: {kind: base_units, position: [-1.2, 0.2, 0.0], yaw_deg: 0.0, width: 1.6, depth: 0.6, height: 0.86, units: 2}
  right_cabinet: {kind: base_units, position: [-0.357, 2.165, 0.0], yaw_deg: -76.0, width: 0.77, depth: 0.6, height: 0.86}
  wall_cabinet: {kind: wall_units, position: [-0.44, 2.495, 1.3], yaw_deg: -76.0, width: 0.77, depth: 0.33, height: 0.7}
  dishwasher: {kind: dishwasher, position: [0.31, 2.33, 0.0], yaw_deg: -76.0, width: 0.6, depth: 0.6, height: 0.86}

walls: {}  # by name, each like {x: [-2.1, -2.0], y: [-3, 3], z: [0, 2.6], appearance: cabinet}

# Colours are linear RGB.
appearances:
  cabinet: {color: [0.8, 0.79, 0.76], roughness: 0.45}
  countertop: {color: [0.78, 0.78, 0.77], roughness: 0.3}
  drawer_box: {color: [0.56, 0.39, 0.22], roughness: 0.6}
  metal: {color: [0.62, 0.62, 0.63], roughness: 0.3, metallic: 1.0}
  tile: {color: [0.04, 0.043, 0.05], roughness: 0.35}
  grout: {color: [0.45, 0.44, 0.41], roughness: 0.9}
  appliance: {color: [0.66, 0.67, 0.69], roughness: 0.42, metallic: 0.8}
  appliance_trim: {color: [0.02, 0.02, 0.022], roughness: 0.3}

lights:
  dome: {kind: dome, intensity: 220.0}
  key: {kind: distant, intensity: 1600.0, angle_deg: 12.0, direction: [-0.35, 0.45, -0.82]}
  fill: {kind: rect, intensity: 3000.0, size: [1.6, 1.2], position: [0.4, -0.2, 2.6]}

pull:
  distance: 0.2
  waypoints: 8
  standoff: 0.12
  grasp_depth: 0.003
  timing:
    pregrasp: {move_s: 1.5, dwell_s: 0.4}
    approach: {move_s: 1.0, dwell_s: 0.4}
    close: {move_s: 0.8, dwell_s: 0.4}
    pull: {move_s: 3.0, dwell_s: 0.4}
    release: {move_s: 0.6, dwell_s: 0.4}
    retreat: {move_s: 1.0, dwell_s: 0.4}
    return_home: {move_s: 1.5, dwell_s: 0.8}
  ik: {iterations: 300, damping: 0.05, position_tolerance_m: 0.001, orientation_tolerance_rad: 0.01}
  ik_starts: 12
  max_joint_step_rad: 0.25
  min_clearance: 0.02

# The kitchen, with what is under `vary` drawn for each seed. Those draws replace the kitchen's own values, as well as
# its background and walls; every other key of the kitchen still holds.
defaults:
  - kitchen
  - _self_

_target_: refscene.families.kitchen_varied.VariedKitchen
name: kitchen_varied

floor: {grout: 0.0}  # the floors' joints are in their textures
pull:
  ik_starts: 3  # another layout is cheaper than a long search
  timing: {pregrasp: {dwell_s: 0.8}}  # the way from home is longer, and the drives lag in proportion
robot: {home: [0.0, -0.7, 0.0, -2.9, 0.0, 2.2, 0.7854]}  # folded, so that low drawers clear it

vary:
  attempts: 40
  sizes:  # any key of island, drawer or handle can be given a range
    island:
      width: [0.7, 1.4]
      depth: [0.6, 0.85]
      height: [0.72, 0.9]
      countertop: [0.02, 0.06]
      overhang: [0.01, 0.025]
      opening: [0.16, 0.26]
      mid_rail: [0.02, 0.07]
      door_frame: [0.035, 0.085]
      knob: [0.02, 0.034]
    drawer:
      depth: [0.43, 0.53]
    handle:
      length: [0.12, 0.36]
      thickness: [0.01, 0.018]
      standoff: [0.034, 0.045]
    box_below_opening: [0.04, 0.08]
  robot: {x: [0.64, 0.8], y: [-0.2, 0.2], yaw_deg: [160.0, 200.0]}

  surroundings:
    aisle: [0.7, 1.1]
    side_wall: [2.1, 2.9]
    wall_height: 2.5
    unit_width: [0.6, 0.9]
    unit_depth: 0.6
    wall_units_z: [1.3, 1.45]
    wall_units: 0.7

  lighting:
    dome: [300.0, 600.0]
    key: [900.0, 2000.0]
    fill: [2000.0, 4000.0]
    key_azimuth_deg: [-50.0, 50.0]
    key_elevation_deg: [30.0, 55.0]
    key_angle_deg: [5.0, 20.0]
    colors: [[1.0, 1.0, 1.0], [1.0, 0.93, 0.82], [0.9, 0.95, 1.0]]

  framing: {swing_deg: 12.0, elevation_deg: [12.0, 28.0], margin: [1.1, 1.4], handle_seen: 0.2}

  palette:  # one of each list; colours are linear RGB
    same_units: 0.5
    tint: 0.1
    texture_variants: 4
    cabinet:
      - {color: [0.78, 0.77, 0.74], roughness: 0.45}
      - {color: [0.74, 0.66, 0.48], roughness: 0.45}
      - {color: [0.03, 0.07, 0.19], roughness: 0.4}
      - {color: [0.2, 0.3, 0.19], roughness: 0.45}
      - {color: [0.06, 0.063, 0.068], roughness: 0.5}
      - {color: [0.3, 0.045, 0.035], roughness: 0.35}
      - {color: [0.26, 0.42, 0.55], roughness: 0.45}
      - {color: [0.7, 0.5, 0.1], roughness: 0.45}
      - {color: [0.5, 0.31, 0.14], roughness: 0.5, texture: {pattern: wood, size_m: 0.8, accent: [0.27, 0.14, 0.05]}}
      - {color: [0.18, 0.085, 0.04], roughness: 0.4, texture: {pattern: wood, size_m: 0.9, accent: [0.06, 0.025, 0.012]}}
      - {color: [0.7, 0.54, 0.34], roughness: 0.5, texture: {pattern: wood, size_m: 0.7, accent: [0.5, 0.33, 0.16]}}
    countertop:
      - {color: [0.8, 0.8, 0.79], roughness: 0.2, texture: {pattern: marble, size_m: 1.4, accent: [0.22, 0.22, 0.24]}}
      - {color: [0.02, 0.02, 0.023], roughness: 0.25, texture: {pattern: marble, size_m: 1.2, accent: [0.25, 0.24, 0.22]}}
      - {color: [0.42, 0.4, 0.38], roughness: 0.25, texture: {pattern: granite, size_m: 0.9, accent: [0.04, 0.04, 0.04]}}
      - {color: [0.62, 0.5, 0.36], roughness: 0.25, texture: {pattern: granite, size_m: 0.8, accent: [0.2, 0.11, 0.06]}}
      - {color: [0.55, 0.34, 0.15], roughness: 0.4, texture: {pattern: wood, size_m: 1.0, accent: [0.28, 0.14, 0.05]}}
      - {color: [0.76, 0.76, 0.75], roughness: 0.3}
    floor:
      - {color: [0.48, 0.3, 0.14], roughness: 0.4, texture: {pattern: planks, size_m: 1.7, accent: [0.13, 0.06, 0.02]}}
      - {color: [0.16, 0.075, 0.035], roughness: 0.35, texture: {pattern: planks, size_m: 1.5, accent: [0.025, 0.012, 0.006]}}
      - {color: [0.36, 0.35, 0.34], roughness: 0.5, texture: {pattern: planks, size_m: 2.1, accent: [0.1, 0.095, 0.09]}}
      - {color: [0.04, 0.043, 0.05], roughness: 0.35, texture: {pattern: tiles, size_m: 2.0, accent: [0.3, 0.29, 0.27]}}
      - {color: [0.6, 0.57, 0.5], roughness: 0.35, texture: {pattern: tiles, size_m: 1.8, accent: [0.2, 0.19, 0.17]}}
      - {color: [0.4, 0.13, 0.055], roughness: 0.6, texture: {pattern: bricks, size_m: 1.3, accent: [0.5, 0.43, 0.35]}}
      - {color: [0.66, 0.65, 0.62], roughness: 0.3, texture: {pattern: checker, size_m: 1.3, accent: [0.025, 0.025, 0.028]}}
      - {color: [0.55, 0.53, 0.5], roughness: 0.25, texture: {pattern: marble, size_m: 2.6, accent: [0.2, 0.18, 0.16]}}
    wall:
      - {color: [0.76, 0.75, 0.71], roughness: 0.9}
      - {color: [0.72, 0.62, 0.45], roughness: 0.9}
      - {color: [0.4, 0.52, 0.6], roughness: 0.9}
      - {color: [0.42, 0.52, 0.38], roughness: 0.9}
      - {color: [0.62, 0.36, 0.26], roughness: 0.9}
      - {color: [0.36, 0.12, 0.065], roughness: 0.9, texture: {pattern: bricks, size_m: 0.85, accent: [0.55, 0.5, 0.44]}}
    splashback:
      - {color: [0.78, 0.78, 0.76], roughness: 0.2, texture: {pattern: bricks, size_m: 0.7, accent: [0.25, 0.25, 0.25]}}
      - {color: [0.03, 0.17, 0.13], roughness: 0.2, texture: {pattern: bricks, size_m: 0.6, accent: [0.6, 0.6, 0.56]}}
      - {color: [0.07, 0.18, 0.42], roughness: 0.2, texture: {pattern: tiles, size_m: 0.5, accent: [0.7, 0.7, 0.68]}}
      - {color: [0.75, 0.75, 0.73], roughness: 0.2, texture: {pattern: marble, size_m: 1.4, accent: [0.25, 0.25, 0.27]}}
      - {color: [0.72, 0.68, 0.58], roughness: 0.25, texture: {pattern: checker, size_m: 0.4, accent: [0.45, 0.16, 0.07]}}
    metal:
      - {color: [0.62, 0.62, 0.63], roughness: 0.3, metallic: 1.0}
      - {color: [0.78, 0.56, 0.22], roughness: 0.3, metallic: 1.0}
      - {color: [0.72, 0.36, 0.22], roughness: 0.3, metallic: 1.0}
      - {color: [0.05, 0.05, 0.05], roughness: 0.4, metallic: 0.8}

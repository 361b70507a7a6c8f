# Tasks that cannot be solved without θ. docs/guides/adaptive.md describes them.
# Lengths are in metres, and the floor is z = 0. The arm stands on the table and faces +x.
_target_: refscene.families.adaptive.Adaptive
name: adaptive

task: slide  # or heaviest, balance, gentle_lift, soft_close

# The first line of each task has the priors of its θ.
slide:
  {contact_friction: [0.02, 0.08],
   mass: 0.2, diameter: 0.08, height: 0.024, x: [0.52, 0.56], start_y: [-0.35, -0.33], line_y: 0.1, band_y: [0.32, 0.38], band_depth: 0.05}
heaviest:
  {mass: [0.05, 0.5],
   lead: 0.02, friction: 0.6, size: [0.04, 0.04, 0.04], x: [0.42, 0.54], y: [-0.3, -0.26], yaw_deg: [-20.0, 20.0], spacing: 0.12}
balance:
  {mass: [0.06, 0.12], center_of_mass_x: [-0.05, 0.05],
   friction: 0.9, size: [0.24, 0.03, 0.03], x: [0.44, 0.54], y: [-0.2, -0.12], yaw_deg: [-20.0, 20.0],
   post_y: [0.08, 0.16], post_width: 0.022, post_height: 0.06}
gentle_lift:
  {mass: [0.15, 1.5], contact_friction: [0.65, 1.3],
   crush: 1.9, slip: 0.005, rise: 0.05, size: [0.045, 0.045, 0.045], x: [0.42, 0.54], y: [-0.15, 0.15], yaw_deg: [-30.0, 30.0]}
soft_close:
  {mass: [1.5, 3.0], joint_damping: [1.0, 3.0], joint_friction: [0.5, 1.2],
   x: [0.52, 0.56], start_y: [-0.36, -0.33], travel: 0.4, coast: [0.11, 0.13], shut: 0.005, slam_m_s: 0.15}

public_geometry: true
probes:
  shown:
    auto: {kind: auto, subject: "*"}
  scored:
    auto: {kind: auto, subject: "*", direction_deg: 180.0, strength: 0.8}

table: {x: [-0.2, 0.9], y: [-0.7, 0.75], height: 0.75, thickness: 0.04, friction: 0.01}  # the larger of two frictions acts
physics: {gravity: 9.81, steps_per_second: 240, bounce_threshold_m_s: 0.1}
robot: {position: [0.0, 0.0], yaw_deg: 0.0, home: [0.0, -0.45, 0.0, -2.45, 0.0, 2.0, 0.785398], finger_opening: 0.04}

appearances:
  table: {color: [0.5, 0.49, 0.46], roughness: 0.6}
  legs: {color: [0.05, 0.05, 0.055], roughness: 0.4}
  mark: {color: [0.04, 0.04, 0.045], roughness: 0.9}
  floor: {color: [0.2, 0.2, 0.21], roughness: 0.6}
  wall: {color: [0.24, 0.27, 0.3], roughness: 0.9}
  wood: {color: [0.2, 0.18, 0.16], roughness: 0.55}
  red: {color: [0.6, 0.03, 0.025], roughness: 0.45}
  green: {color: [0.03, 0.35, 0.05], roughness: 0.45}
  blue: {color: [0.03, 0.11, 0.6], roughness: 0.45}
  yellow: {color: [0.7, 0.5, 0.02], roughness: 0.45}
lights:
  dome: {kind: dome, intensity: 500.0}
  key: {kind: distant, intensity: 1500.0, angle_deg: 14.0, direction: [-0.45, 0.3, -0.85]}

# The limits of every declared family, whatever its objects. docs/reference/derived-checks.md explains them.
physics:
  rest_s: 1.0
  rest_m: 0.001
  rest_deg: 1.0
  mass_relative: 0.02
  center_m: 0.001
  friction: 0.02
  restitution: 0.03
  joint_relative: 0.05
layout: {overlap_m: 0.002, gap_m: 0.02, joints_hold: true}
X1: {}  # each engine is held to Newton's laws, so the engines are not compared with each other

exposure: {mean: [40.0, 220.0], clipped_fraction: 0.05}
noise: {erosion_px: 3, sigma: 6.0}
object_px: 400

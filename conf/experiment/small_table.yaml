# @package _global_
# A tabletop for an arm that reaches about half a metre.
defaults:
  - override /family: tabletop
  - override /robot: so101

family:
  table: {top: [0.6, 0.46, 0.03], leg: 0.04, leg_inset: 0.03}
  drawer: {size: [0.26, 0.2, 0.06], center: [0.17, 0.0, 0.335], travel: 0.21}
  cube: {edge: [0.03, 0.045], x: [-0.08, 0.08], y: [-0.11, -0.06]}
  gates: {mass: [0.004, 0.3]}
  robot: {position: [0.0, -0.31], home: [-1.2, -0.1824, 0.2624, 1.4908, -1.4773]}  # aside, since cubes are dropped
  pedestal: [0.14, 0.14, 0.4]
  push: {standoff: 0.02, length: 0.07, approach_height: 0.05}
camera:
  front_right: {eye: [0.75, 0.6, 0.95], target: [0.0, -0.08, 0.36]}
  top_down: {eye: [0.0, 0.0, 1.3]}

defaults:
  - limits: ${family}
  - _self_

static_tolerance: 1.0e-6  # between the USD and the ground truth, times max(1, |expected|)
views_differ: 10.0  # the least mean difference between two cameras' views, in levels of 255
task: required  # or recorded: a scripted task that fails is noted, and only the physics must pass

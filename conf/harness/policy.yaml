# The remote policy alone, given the task's own instruction.
defaults:
  - mixed
  - _self_
  - override /planner@_global_.planner: null

planner: null
prompt: ''
depth: false

# The remote policy alone, given the task's own instruction.
defaults: [mixed, _self_]

planner: null
prompt: ''
depth: false

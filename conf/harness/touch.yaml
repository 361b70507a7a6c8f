# The planner of `skills`, on one arm that feels forces.
defaults: [skills, _self_]

touch: true
skills: {weigh: built_in, probe: built_in, squeeze: built_in}
cameras: {left_wrist_cam: null, right_wrist_cam: null, wrist_cam: 320}

# A planner with skills. docs/guides/agent.md describes each key.
defaults:
  - _self_
  - override /planner@_global_.planner: rules

planner: ${planner}
prompt: |
  You operate robot arms at a table, by calling exactly one tool in each reply.
  Lengths are in metres, z is up, quaternions are (w, x, y, z), and headings run from +x towards +y.
  A position is that of the point between the fingertips. Time stands still while you think.
  Find objects with the queries, and prefer the skills to move_to. Send an arm home before you look past it.
  A result with "ok": false says what was refused and by how much. Change the request; do not repeat it.
  A finished motion does not show that an object is held or placed. Check that in the pictures.
  Every reply, a query too, spends one of your calls. Call done when the task is finished.
skills:  # each is built_in, the path of a file, its source, or null
  {grasp: built_in, lift: built_in, move: built_in, place: built_in, push: built_in, pull: built_in,
   present: built_in, insert: built_in, home: built_in}
parameters:
  approach_m: 0.07
  finger_margin_m: 0.012  # from each open finger to the object
  squeeze_m: 0.008  # how far past the object each finger is sent, which sets the force
  release_m: 0.003  # above where an object is to rest
  speed_m_s: 0.6
  contact_speed_m_s: 0.2
cameras: {head: 640, left_wrist_cam: 320, right_wrist_cam: 320}  # widths. The first is the default, and has the history
depth: true
touch: false
detours: false
query_budget: 20
history_every: 8  # actions
history_kept: 12
history_shown: 2
turns_shown: 12
done_claims: 2
remote: null

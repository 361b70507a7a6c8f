# A block on a ramp, and a ball in a bowl beside it:  refscene --config-dir examples/ramp family=ramp seed=1
defaults: [declared, _self_]
name: ramp

text:
  - A block rests on a ramp, where friction holds it.

bodies:
  ramp:
    words: a ramp
    shapes: [{size: [0.7, 0.3, 0.02]}]
    material: laminate
    fixed: true
    tilt_deg: 8.0
  prop:
    words: a post under the ramp's upper end
    shapes: [{size: [0.03, 0.26, 0.088]}]
    material: steel
    fixed: true
    x: -0.3
    z: 0.044
  block:
    words: a block
    shapes: [{size: [[0.07, 0.1], 0.06, 0.04]}]
    material: wood
    on: ramp
    x: [-0.15, -0.05]
    theta: {mass: [0.1, 0.3], contact_friction: [0.3, 0.7], restitution: auto}
  bowl:
    generate: bowl
    beside: ramp
    gap: [0.03, 0.06]
  ball:
    generate: ball
    inside: bowl

robot: {position: [0.1, 0.55], yaw_deg: -90.0, home: [0.0, -0.6, 0.0, -2.4, 0.0, 1.8, 0.79], finger_opening: 0.04}
task:
  instruction: Put the ball on the floor, and the block in the bowl.
  goals:
    - {stereotype: inside, object_A_name: block, object_B_name: bowl}
    - {stereotype: on_top, object_A_name: ball, object_B_name: floor}

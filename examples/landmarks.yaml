# Projected through the kitchen's own first camera, with some noise. Try: refscene fit-camera examples/landmarks.yaml --to fit
width: 712
height: 562
cabinet: {height: 0.86, countertop: 0.04, overhang: 0.025}
robot_base: [468, 505]
corners:
  front_left_bottom: [152, 439]
  front_right_bottom: [421, 335]
  back_left_bottom: [27, 331]
  front_left_counter: [141, 85]
  front_right_top: [450, 51]
grout:
  - {along: x, number: -1, ends: [[12, 321], [274, 546]]}
  - {along: x, number: 0, ends: [[8, 162], [606, 551]]}
  - {along: x, number: 1, ends: [[133, 138], [691, 433]]}
  - {along: x, number: 2, ends: [[240, 119], [696, 323]]}
  - {along: y, number: -3, ends: [[12, 209], [426, 122]]}
  - {along: y, number: -2, ends: [[20, 286], [516, 156]]}
  - {along: y, number: -1, ends: [[13, 395], [622, 195]]}
  - {along: y, number: 0, ends: [[23, 551], [704, 262]]}

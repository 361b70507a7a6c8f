# The materials, and so the priors, are those of declared.yaml.
defaults: [declared, _self_]

_target_: refscene.families.household.Household
name: household

objects: [1, 5]  # a number, or the fewest and the most
kinds: [mug, bowl, plate, pan, bottle, can, carton, ball, block, sponge, puck, board, hammer, lidded_box, cupboard, chest]
supports: [table, counter]
spacing: 0.03  # m
ball_in_bowl: 0.7

# Loose objects are probed at one end of the top, which is kept clear.
probes:
  shown:
    auto: {start: [0.76, -0.05], direction_deg: 90.0}
  scored:
    auto: {start: [-0.76, 0.05], direction_deg: 270.0}

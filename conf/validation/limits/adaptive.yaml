defaults: [declared, _self_]

physics:
  friction: 0.002  # a tenth of the usual limit, because the puck's friction is so low

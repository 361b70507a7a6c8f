X1: {}
exposure: {mean: [30.0, 225.0], clipped_fraction: 0.05}

B2: {error_m: 0.001, tilt_deg: 0.1}
B5: {creep_m: 5.0e-4, distance_relative: 0.1}
noise: {sigma: 4.0}

V2: {height_m: 5.0e-4, drift_m: 1.0e-4, tilt_deg: 0.1}
V8: {creep_m: 5.0e-4, distance_relative: 0.1}
V11: {creep: 1.0e-4, speed_relative: 0.05}
noise: {sigma: 4.0}

# Efforts are in N m, and angles and speeds in rad and rad/s.
D1: {mass_relative: 1.0e-5, center_m: 1.0e-5, inertia_relative: 1.0e-4, material_relative: 1.0e-5}
D2: {effort: 3.0, push_s: 3.0, error: 0.005, overshoot: 0.01}
D3: {readback_relative: 1.0e-5, hold_fraction: 0.5, hold_s: 1.0, creep: 0.001, speed: 0.2, run_s: 5.0, speed_relative: 0.05}
D4: {speed: 0.5, inertia_relative: 0.05}
X1: {angle_rad: 0.01}

exposure: {mean: [30.0, 225.0], clipped_fraction: 0.05}
noise: {erosion_px: 3, sigma: 6.0}
door_px: 2000

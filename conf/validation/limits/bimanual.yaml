# docs/reference/bimanual.md has the table of checks. B1 has no number to set.
settle_s: 0.5
B2: {error_m: 0.002, tilt_deg: 0.5}
B3: {joint_error_rad: 0.01, hand_error_m: 0.005, hand_error_deg: 1.0, readback_relative: 1.0e-5}
B4: {mass_relative: 1.0e-5, center_m: 1.0e-5, inertia_relative: 1.0e-4, material_relative: 1.0e-5}
B5: {hold_factor: 0.5, hold_s: 0.25, creep_m: 0.001, slide_factor: 1.5, slide_s: 0.25, distance_relative: 0.15}
B6: 1.0e-6
B7: {height_m: 0.07, error_m: 0.01, others_m: 0.001}
layout: {overlap_m: 0.002, gap_m: 0.02}  # B8
X1: {tcp_m: 0.01, object_m: 0.01}

exposure: {mean: [40.0, 220.0], clipped_fraction: 0.05}
noise: {erosion_px: 6, sigma: 6.0}
landmark_px: 8.0
least_px: 100

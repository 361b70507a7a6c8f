# docs/reference/kitchen.md has the table of checks. K1, K2 and K12 have no number to set.
settle_s: 2.0
K3: {drift: 1.0e-6}
K4: {slide_m: 1.0e-4, speed_m_s: 1.0e-4}
K5: {extra_force_n: 5.0, push_s: 0.5, along_m: 0.005, lateral_m: 1.0e-4, turn_deg: 0.01, past_closed_m: 0.001}
K6: {effort: 40.0, push_s: 3.0, error: 0.002, overshoot: 0.003}
K7: {mass_relative: 1.0e-5, center_m: 1.0e-5, inertia_relative: 1.0e-4, material_relative: 1.0e-5}
K8: {readback_relative: 1.0e-5, hold_fraction: 0.5, hold_s: 1.0, creep: 5.0e-4, speed: 0.05, run_s: 4.0, speed_relative: 0.1}
K9: {position_m: 0.001, turn_deg: 0.1}
K10: {joint_error_rad: 0.01, hand_error_m: 0.005, hand_error_deg: 1.0, readback_relative: 1.0e-5}
K11: {tcp_error_m: 0.005}
K13: {finger_error_m: 0.003}
K14: {fraction: 0.9, slip_m: 0.01, tcp_error_m: 0.01}
K15: {penetration_m: 0.005, off_axis_m: 1.0e-4, past_limits_m: 0.001}
K16: {slide_change_m: 0.002, home_error_rad: 0.01}
K17: {difference: 1.0e-6}
K18: {speed: 0.2, inertia_relative: 0.1}
K19: {hold_factor: 0.75, slip_factor: 1.25, ramp_s: 0.375, hold_s: 0.3, slip_m: 0.002}
layout: {overlap_m: 0.002, gap_m: 0.02}  # K20
X1: {slide_m: 0.002, tcp_m: 0.005}

exposure: {mean: [30.0, 225.0], clipped_fraction: 0.05}
noise: {erosion_px: 3, sigma: 6.0}
landmarks: {window_px: 3, on_cabinet: 2}
visibility: {robot_px: 2000, drawer_front_px: 1500, handle_px: 60, handle_exempt: [B/reference_match]}

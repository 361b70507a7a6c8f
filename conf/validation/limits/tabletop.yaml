# docs/reference/tabletop.md has the table of checks. V1 and V4 have no number to set.
settle_s: 2.0
V2: {spawn_gap_m: [0.0, 0.002], height_m: 0.002, drift_m: 0.001, tilt_deg: 0.5, speed_m_s: 0.001}
V3: {base_m: 0.001, joint_error_rad: 0.01, hand_error_m: 0.005, hand_error_deg: 1.0, readback_relative: 1.0e-5}
V5: {mass_relative: 1.0e-5, center_m: 1.0e-5, inertia_relative: 1.0e-4, material_relative: 1.0e-5}
V6: {slide_m: 0.001}
V7: {difference: 1.0e-6}
V8: {hold_factor: 0.5, hold_s: 0.5, creep_m: 0.001, slide_factor: 1.5, slide_s: 0.25, distance_relative: 0.15}
V9: {tcp_error_m: 0.01, along_fraction: [0.5, 1.5], lateral_m: 0.03, tilt_deg: 10.0, sink_m: 0.002}
V10: {height_m: 0.1, error: {physx: 0.02, mujoco: 0.03}}
V11: {readback_relative: 1.0e-5, hold_fraction: 0.5, hold_s: 1.0, creep: 5.0e-4, speed: 0.05, run_s: 4.0, speed_relative: 0.1}
V12: {speed: 0.2, inertia_relative: 0.1}
layout: {overlap_m: 0.002, gap_m: 0.02}  # V13
X1: {tcp_m: 0.01, cube_m: 0.03}

exposure: {mean: [40.0, 220.0], clipped_fraction: 0.05}
noise: {erosion_px: 6, sigma: 6.0, robust: false}
landmarks: {cube_px: 8.0, table_px: 5.0}
visibility: {table_px: 1000, robot_px: 1000, framed_px: 5000, room_px: 200}

K6: {error: 0.001, overshoot: 0.0015}
K8: {creep: 1.0e-4, speed_relative: 0.05}
K13: {finger_error_m: 0.001}
K14: {fraction: 0.97, slip_m: 0.002, tcp_error_m: 0.005}
K15: {penetration_m: 0.001}
X1: {slide_m: 0.001, tcp_m: 0.002}
noise: {sigma: 2.0}

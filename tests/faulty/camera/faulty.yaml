only: {eye: [0.5, 0.4, 0.4], target: [0.0, 0.0, 0.0], fovy_deg: 40.0, width: 64, height: 48}

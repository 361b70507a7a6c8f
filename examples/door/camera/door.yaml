left: {eye: [1.3, -1.0, 1.2], target: [0.0, 0.0, 0.3], fovy_deg: 35.0, width: 640, height: 480}
right: {eye: [1.5, 1.1, 1.5], target: [0.0, 0.0, 0.3], fovy_deg: 35.0, width: 640, height: 480}

front: {eye: [1.6, -0.35, 1.2], target: [0.45, 0.03, 0.92], fovy_deg: 34.0, width: 1280, height: 720, rendered: true}
head: {eye: [0.85, 0.0, 1.75], target: [0.5, 0.0, 0.75], fovy_deg: 44.0, width: 960, height: 720, rendered: true}

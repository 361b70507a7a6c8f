front: {eye: [1.55, 0.0, 1.35], target: [0.45, 0.03, 0.86], fovy_deg: 32.0, width: 1280, height: 720, rendered: true}
head: {eye: [0.85, 0.0, 1.75], target: [0.5, 0.0, 0.75], fovy_deg: 44.0, width: 960, height: 720, rendered: true}

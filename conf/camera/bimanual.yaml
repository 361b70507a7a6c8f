front: {eye: [1.55, 0.0, 1.6], target: [0.3, 0.0, 0.95], fovy_deg: 44.0, width: 1280, height: 720, rendered: true}
head: {eye: [0.15, 0.0, 1.5], target: [0.46, 0.0, 0.75], fovy_deg: 46.0, width: 960, height: 720, rendered: true}

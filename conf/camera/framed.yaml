# A declared family keeps each camera's lens and direction, and moves it until the objects fill its frame.
front: {eye: [0.3, -1.0, 0.65], target: [0.0, 0.0, 0.0], fovy_deg: 30.0, width: 1280, height: 720}
above: {eye: [-0.4, -0.6, 1.1], target: [0.0, 0.0, 0.0], fovy_deg: 30.0, width: 1280, height: 720}

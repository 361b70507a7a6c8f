# Each camera keeps its lens, its size and roughly its bearing. Its place follows the layout: see family.vary.framing.
front_left: {eye: [2.0, -2.0, 1.5], target: [0.0, 0.0, 0.5], roll_deg: 0.0, fovy_deg: 40.0, width: 1280, height: 960, rendered: true}
front_right: {eye: [2.0, 2.0, 1.5], target: [0.0, 0.0, 0.5], roll_deg: 0.0, fovy_deg: 46.0, width: 1280, height: 960, rendered: true}

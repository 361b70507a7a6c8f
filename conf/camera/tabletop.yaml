front_right: {eye: [0.976765, 0.926765, 1.16772], target: [0.05, 0.0, 0.25], fovy_deg: 40.0, width: 1280, height: 720, rendered: true}
top_down: {eye: [0.0, 0.0, 1.45], target: [0.0, 0.0, 0.4], fovy_deg: 40.0, width: 1280, height: 720, rendered: true}
# Only written to the USD.
front_left: {eye: [-0.876765, 0.926765, 1.16772], target: [0.05, 0.0, 0.25], fovy_deg: 40.0, width: 1280, height: 720, rendered: false}
side: {eye: [1.6, 0.0, 0.65], target: [0.05, 0.0, 0.35], fovy_deg: 40.0, width: 1280, height: 720, rendered: false}

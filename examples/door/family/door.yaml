_target_: door.Door
name: door

mass: [1.5, 4.0]  # kg
damping: [0.3, 1.0]  # N m s/rad
friction: [0.05, 0.3]  # N m
size: [0.4, 0.45, 0.7]
swing_deg: 100.0

partial:
  hinge: [joint_damping, joint_friction]
probes:  # efforts in N m, reach in rad
  shown:
    steady: {kind: joint, subject: hinge, efforts: [0.5], each_s: 1.5, reach: 1.2}
    kick: {kind: joint, subject: hinge, efforts: [2.5, 0.0, 0.0, 0.0, 0.0, 0.0], each_s: 0.15, reach: 1.2}
  scored:
    pulses: {kind: joint, subject: hinge, efforts: [1.0, 0.0, 1.0, 0.0], each_s: 0.3, reach: 1.2}

appearances:
  paint: {color: [0.75, 0.74, 0.7]}
  wood: {color: [0.5, 0.31, 0.14], texture: {pattern: wood, size_m: 0.8, accent: [0.27, 0.14, 0.05]}}
  metal: {color: [0.6, 0.6, 0.6], roughness: 0.3, metallic: 1.0}
  floor: {color: [0.1, 0.11, 0.13], texture: {pattern: tiles, size_m: 1.6, accent: [0.4, 0.4, 0.4]}}
lights:
  dome: {kind: dome, intensity: 500.0}
  key: {kind: distant, intensity: 2000.0, angle_deg: 12.0, direction: [-0.6, 0.35, -0.7]}

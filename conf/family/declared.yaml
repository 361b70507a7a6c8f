# The base of every family that is written in YAML alone. Begin your file with `defaults: [declared]`, then give its
# `name` and its `bodies`. docs/guides/declared-families.md explains each key.
defaults:
  - _self_
  - override /camera@_global_.camera: framed
  - override /validation/limits@_global_.validation.limits: declared

_target_: refscene.families.declared.Declared
name: ???

bodies: {}
joints: {}
text: []
credit: null
robot: null
task: null
cameras: {}
frame_margin: 1.15

public_geometry: true  # the -probes packages have the colliders, so that a solver can simulate them
probes:
  shown:
    auto: {kind: auto, subject: "*"}
  scored:
    auto: {kind: auto, subject: "*", direction_deg: 180.0, strength: 0.8}

# The floor's values, and those of each body that is not free. The larger of two acts, so they are low.
surface: {friction: 0.1, restitution: 0.0}
physics: {gravity: 9.81, steps_per_second: 240, bounce_threshold_m_s: 0.1}

# Densities are in kg/m³, and colours are linear RGB. Each object gets one of its material's looks.
materials:
  wood:
    words: wood
    density: [400.0, 900.0]
    friction: [0.25, 0.6]
    restitution: [0.3, 0.6]
    looks:
      - {color: [0.6, 0.37, 0.16], roughness: 0.55, texture: {pattern: wood, size_m: 0.3, accent: [0.27, 0.12, 0.04]}}
      - {color: [0.3, 0.12, 0.04], roughness: 0.5, texture: {pattern: wood, size_m: 0.3, accent: [0.07, 0.025, 0.01]}}
  steel:
    words: steel
    density: [7700.0, 8000.0]
    friction: [0.2, 0.5]
    restitution: [0.3, 0.65]
    looks:
      - {color: [0.62, 0.63, 0.64], roughness: 0.22, metallic: 1.0}
  ceramic:
    words: glazed ceramic
    density: [2000.0, 2600.0]
    friction: [0.25, 0.55]
    restitution: [0.25, 0.55]
    looks:
      - {color: [0.8, 0.76, 0.66], roughness: 0.1, texture: {pattern: glaze, size_m: 0.25, accent: [0.2, 0.12, 0.06]}}
      - {color: [0.3, 0.5, 0.45], roughness: 0.1, texture: {pattern: glaze, size_m: 0.25, accent: [0.05, 0.08, 0.06]}}
      - {color: [0.3, 0.42, 0.62], roughness: 0.1, texture: {pattern: glaze, size_m: 0.25, accent: [0.03, 0.05, 0.12]}}
  rubber:
    words: rubber
    density: [950.0, 1400.0]
    friction: [0.6, 1.0]
    restitution: [0.5, 0.8]
    looks:
      - {color: [0.018, 0.018, 0.02], roughness: 0.7}
  foam:
    words: foam
    density: [30.0, 120.0]
    friction: [0.5, 1.0]
    restitution: [0.15, 0.4]
    looks:
      - {color: [0.85, 0.62, 0.06], roughness: 1.0, texture: {pattern: foam, size_m: 0.17, accent: [0.42, 0.25, 0.015]}}
      - {color: [0.85, 0.3, 0.35], roughness: 1.0, texture: {pattern: foam, size_m: 0.17, accent: [0.42, 0.1, 0.13]}}
  cardboard:
    words: cardboard
    density: [100.0, 250.0]
    friction: [0.3, 0.6]
    restitution: [0.15, 0.3]
    looks:
      - {color: [0.5, 0.32, 0.15], roughness: 0.9, texture: {pattern: cardboard, size_m: 0.25, accent: [0.36, 0.21, 0.09]}}
  plastic:
    words: plastic
    density: [900.0, 1400.0]
    friction: [0.2, 0.5]
    restitution: [0.4, 0.7]
    looks:
      - {color: [0.7, 0.02, 0.02], roughness: 0.3}
      - {color: [0.01, 0.12, 0.7], roughness: 0.3}
      - {color: [0.1, 0.55, 0.02], roughness: 0.3}
      - {color: [0.9, 0.25, 0.0], roughness: 0.3}
  laminate:
    words: laminate
    density: [600.0, 800.0]
    friction: [0.2, 0.4]
    restitution: [0.3, 0.5]
    looks:
      - {color: [0.22, 0.24, 0.26], roughness: 0.55}
      - {color: [0.36, 0.32, 0.27], roughness: 0.55, texture: {pattern: wood, size_m: 1.2, accent: [0.29, 0.25, 0.2]}}
  stone:
    words: stone
    density: [2600.0, 2900.0]
    friction: [0.3, 0.6]
    restitution: [0.3, 0.6]
    looks:
      - {color: [0.58, 0.58, 0.56], roughness: 0.4, texture: {pattern: marble, size_m: 1.3, accent: [0.36, 0.36, 0.37]}}
      - {color: [0.24, 0.24, 0.25], roughness: 0.45, texture: {pattern: granite, size_m: 0.7, accent: [0.16, 0.16, 0.17]}}
  unknown:
    words: a material that is not known
    density: [300.0, 1500.0]
    friction: [0.25, 0.8]
    restitution: [0.15, 0.6]
    looks:
      - {color: [0.12, 0.25, 0.45], roughness: 0.45}

floor: {color: [0.3, 0.29, 0.27], roughness: 0.5, texture: {pattern: tiles, size_m: 1.6, accent: [0.14, 0.135, 0.125]}}
lights:
  sky: {kind: dome, intensity: 420.0}
  sun: {kind: distant, intensity: 1900.0, angle_deg: 16.0, direction: [0.55, 0.45, -0.7]}
  window: {kind: distant, intensity: 600.0, angle_deg: 35.0, direction: [-0.75, 0.45, -0.45]}

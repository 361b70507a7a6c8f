# @package _global_
# Select a better harness on evidence. docs/guides/improve.md describes each key.
defaults:
  - override /family: bimanual
  - override /engine: mujoco
  - override /harness: weakened
  - override /extension: agent

seed: 0  # layouts count up from it
extension:
  extension_cfg_dict:
    benchmark: {in_process: true}  # skills have their own bounds, and a process for each scene would take longer than its episode

improve:
  tasks: [stack, center_three]
  layouts: {development: 4, selection: 4, test: 8, near_m: 0.02}  # for each task
  generations: 2
  candidates: 2  # in each generation
  proposer: rules  # or random; or model, with +improve.model.address=... +improve.model.model=...
  baseline: true  # also run the random proposer, with as many candidates
  stream: 0  # of the random proposer
  space:  # the values that a candidate may give each
    query_budget: [1, 2, 4, 8, 20]
    history_shown: [0, 2, 4]
    squeeze_m: [0.0005, 0.001, 0.002, 0.004, 0.008]
    release_m: [0.001, 0.003, 0.01, 0.03]
    finger_margin_m: [0.004, 0.008, 0.012, 0.016]
    approach_m: [0.04, 0.07, 0.1]
    speed_m_s: [0.2, 0.4, 0.6, 0.9]
  skills: [grasp, lift, place]  # whose programs a model may rewrite

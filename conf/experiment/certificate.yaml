# @package _global_
# Measure whether a task needs θ, on a scene's twins. docs/guides/adaptive.md explains the result.
defaults:
  - override /engine: mujoco
  - override /extension: benchmark

extension:
  extension_cfg_dict:
    benchmark: {episode_num: 1}  # on each twin

certificate:
  twins: 24
  replays: 2  # on how many other twins the actions of each success are played again

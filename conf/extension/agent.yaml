defaults:
  - benchmark
  - _self_
  - override /harness@_global_.harness: skills

extension_cfg_dict:
  benchmark:
    policy: {stereotype: agent, harness: '${harness}'}
    data_collector_name: null  # it has observers of its own
    episode_num: 1
    action_frequency: 25  # the rate that its safety layer is made for
    action_timeout_s: 86400.0  # a planner may decide many times between two actions, and has its own limits

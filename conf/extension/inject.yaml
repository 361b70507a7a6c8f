# The agent under known faults, recorded without pictures. `refscene analyze` then gives the confusion matrix.
defaults: [agent, _self_]

extension_cfg_dict:
  benchmark:
    episode_num: 5
  inject:
    stereotype: inject
    faults: [missed_grasp, slip, shove, stall, none]  # episode n gets entry n, round and round
    times: 1  # how often it strikes the same object
    stream: 0
  record:
    stereotype: record
    backend_root_path: outputs://recordings
    data_collector_name: null
    record_fps: 5

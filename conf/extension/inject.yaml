# The agent under known faults. `refscene analyze` then gives the confusion matrix.
defaults: [agent_record, _self_]

extension_cfg_dict:
  benchmark:
    episode_num: 5
  record:
    record_fps: 5
    postprocess_list: [preview_video]
    data_collector_name: data_collect  # null, with an empty postprocess_list, is many times faster
  inject:
    stereotype: inject
    faults: [missed_grasp, slip, shove, stall, none]  # episode n gets entry n, round and round
    times: 1  # how often it strikes the same object
    stream: 0

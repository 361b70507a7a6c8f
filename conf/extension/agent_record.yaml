defaults: [record, agent, _self_]

extension_cfg_dict:
  record:
    record_observer_names: [left, right, head, left_wrist_cam, right_wrist_cam]

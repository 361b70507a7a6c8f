extension_cfg_dict:
  replay:
    stereotype: replay
    hdf5_path: ???  # a record.h5, or its folder
    scene_cfg_path: null  # its run; null looks for it under output_root
    mode: state  # or action
    spawnable_names: []
    replay_camera_cfgs: []  # like {name: above, eye: [1, 0, 2], target: [0, 0, 0.5], width: 640}
    path_trace: false
    tolerance: null  # 0 on the recording's engine, and 0.01 on another

defaults: [benchmark, _self_]

extension_cfg_dict:
  data_collect:
    observer_cfgs:
      - {stereotype: robot_observer, name: '*', observe_joint_positions: true, observe_joint_velocities: true,
         observe_ee_pose: true, observe_gripper_state: true}
      - {stereotype: sensor_observer, name: '*', width: 320, observe_rgb: true, observe_depth: false, observe_mask: false,
         observe_intrinsic_matrix: true, observe_extrinsic_matrix: true}
  benchmark:
    episode_num: 1
  record:
    stereotype: record
    backend_root_path: outputs://recordings
    record_fps: task  # or the family's rate of actions
    postprocess_list: [video, preview_video]  # also hdf5 and png_depth
    use_recorder_step: true
    record_observer_names: []
    record_task_summary: true
    record_theta: false
    queue_size: 16

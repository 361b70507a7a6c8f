defaults: [agent, _self_]

extension_cfg_dict:
  data_collect:
    observer_cfgs:
      - {stereotype: robot_observer, name: '*', observe_joint_positions: true, observe_ee_pose: true, observe_gripper_state: true}
      - {stereotype: sensor_observer, name: head, width: 320, observe_rgb: true}
      - {stereotype: sensor_observer, name: '*wrist_cam', width: 160, observe_rgb: true}
  record:
    stereotype: record
    backend_root_path: outputs://recordings
    record_fps: task
    postprocess_list: [video, preview_video]

extension_cfg_dict:
  data_collect:
    stereotype: data_collect
    observer_cfgs:  # no object_observer, so a policy gets no true pose unless it asks for one
      - {stereotype: robot_observer, name: '*', observe_joint_positions: true, observe_joint_velocities: true,
         observe_ee_pose: true, observe_gripper_state: true}
  benchmark:
    stereotype: benchmark
    policy: {stereotype: expert}
    episode_num: 10
    action_frequency: task  # in Hz, or the family's
    timeout_per_episode: task  # simulated seconds, null for no limit, or the family's
    goals: []  # those of the family's task
    instruction: null
    hold_s: null
    required_observer_names: []
    terminate_sim_when_finished: true
    workers: 1
    action_timeout_s: 60.0  # real seconds
    start_timeout_s: 600.0
    in_process: false

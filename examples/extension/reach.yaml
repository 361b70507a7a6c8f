defaults: [benchmark, _self_]

imports: [reach_policy]
extension_cfg_dict:
  benchmark:
    episode_num: 3
    policy:
      stereotype: reach
      observer_cfgs:
        - {stereotype: sensor_observer, name: front_right, width: 480, observe_rgb: true, observe_depth: true,
           observe_intrinsic_matrix: true, observe_extrinsic_matrix: true}
    goals:
      - stereotype: pose
        description: Hold the hand 10 cm above the red cube.
        pose_A_source: ee
        pose_A_params: {robot_name: robot}
        pose_B_source: spawnable
        pose_B_params: {spawnable_name: object_1, offset: [0.0, 0.0, 0.1]}
        position_tolerance: 0.05

defaults:
  - _self_
  - camera: ${family}
  - robot: panda
  - engine: auto
  - renderer: pathtrace
  - validation: default
  - cluster: local
  - family: kitchen  # after them, or the groups above could not follow it
  - planner: null
  - harness: null
  - extension: null
  - experiment: null
  - override hydra/launcher: refscene
  - override hydra/sweeper: refscene
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

seed: 2611
twin: 0  # any other number gives a scene that looks the same, with θ drawn again
batch: 1  # how many consecutive seeds, from `seed`, one job makes
until: publish  # sample, validate, render or publish
demo_views: true  # render the scripted task (state B) as well as the scene at rest (state A)
output_root: outputs  # runs and caches go under it
secret_file: null  # a key from `refscene keygen`. Without one, anybody can find θ by trying seeds
protocol_lock: null  # a frozen set, whose protocol new scenes must keep to

assets: {}  # background furniture by name, each like {source: FOLDER_OR_ADDRESS}
photo: null  # {path: ..., sha256: ...}: the photograph that the scene is matched to
isaac:
  python: ${oc.env:REFSCENE_ISAAC_PYTHON,null}  # for engine=isaac and renderer=isaac_rtx

observe:
  conditions: null  # a list such as [two_views-none]; null is all nine, and two_views-none-probes
  disclosed_digits: 3
  gauge: {rate_hz: 120, noise_m: 0.0001, noise_rad: 0.0002}  # how the probes' motion is measured

# Episodes on the scene: extension=benchmark, record, replay or server. See docs/guides/episodes.md.
extension:
  extension_cfg_dict: {}
  imports: []  # .py files or modules with policies, goals or extensions of your own
  roots: {outputs: '${output_root}', datasets: '${output_root}/datasets', assets: .}  # for paths like outputs://recordings
  run: null  # a stored run, in place of the scene of `family` and `seed`
  engine: null  # the first of `engine`; for a replay, the recording's
  first_episode: 0
  variation: {arm_rad: null, objects_m: null, objects_yaw_deg: null, stream: null, by_scene: null}  # of each start; null is the family's
  idle_s: 2.0  # the length of an episode that no extension leads
  resume: false  # keep each episode that the same command has finished, and play only the rest
  split: null  # development, selection, test or smoke. Only the first may shape a harness or a training set
  wrist_camera: {eye: [0.06, 0.0, 0.035], forward: [-0.4, 0.0, 1.0], fovy_deg: 70.0, width: 320, height: 240}  # in the hand's frame
  cameras: {}  # more fixed cameras, by name
  camera_renderer: shaded  # shaded, flat (the look of version 0.1) or mujoco (needs EGL)
  look_variation: {light_intensity: 0.0, light_color: 0.0, light_deg: 0.0, textures: 0.0, camera_m: 0.0, camera_deg: 0.0, stream: 0}
  touch_noise: {force_n: 0.02, torque_nm: 0.002, joint_nm: 0.02}  # standard deviations

# The pipeline names each run's folder once the config is known to be sound, so Hydra writes nothing.
hydra:
  run:
    dir: .
  output_subdir: null
  job:
    chdir: false
  help:
    app_name: refscene
    template: |
      refscene turns a seed into a robot scene whose physical parameters are known, proven and hidden.

      Usage:
        refscene family=kitchen seed=2611               make and publish a scene
        refscene seed=7 renderer=draft until=render     any config key can be overridden
        refscene family=specimen family.asset=mug.glb   a scene of your own asset; see also family=household
        refscene -m seed='range(0,5)'                   a sweep; add cluster=slurm for Slurm
        refscene extension=benchmark                    run a policy; also record, replay and server
        refscene family=bimanual extension=agent        run the layered agent
        refscene experiment=certificate                 measure whether a task needs θ; see family=adaptive
        refscene experiment=improve                     select a better harness
        refscene --cfg job                              print the config

      Verbs (each has its own --help):
        refscene verify PATH           hash a run or a sweep again
        refscene diff A B              compare two runs, or two quoted lists of overrides
        refscene report SWEEP          write a table and a page
        refscene validate RUN          check a copy of a stored scene again
        refscene inspect USD           list bodies, joints and materials
        refscene view RUN              live physics in the browser
        refscene robot FILE            write and try a config for your own arm
        refscene keygen PATH           write the private key of a held-out set
        refscene freeze RUNS           pin a set of runs as a split
        refscene export RUNS           copy packages for an agent, under opaque ids
        refscene lab EXPORT ID         let an agent experiment on one hidden scene, over MCP
        refscene evaluate EXPORT       ask models or commands about each package, and keep the replies
        refscene table STUDY           score those replies, with a row for each model and condition
        refscene score TRUTH ANSWERS   score estimates or rebuilt scenes, for a run or a set
        refscene identify PACKAGE      estimate θ from video, measured motion or the lab, as a baseline
        refscene fit-camera LANDMARKS  find a photograph's camera, and write its config
        refscene compare RUN PHOTO     hold a view against a photograph
        refscene analyze RECORDINGS    build task graphs, and screen for recoveries
        refscene pair A B              compare two policies or harnesses on the same episodes
        refscene dataset RECORDINGS    export episodes for LeRobot or robomimic
        refscene hardware CELL         run the layered agent on real arms, or rehearse that
        refscene doctor                show what works on this machine

      Config groups (choose with group=option):

      $APP_CONFIG_GROUPS
      Hydra's own flags: refscene --hydra-help

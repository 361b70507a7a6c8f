defaults:
  - _self_
  - camera: ${family}
  - robot: panda
  - engine: auto
  - renderer: pathtrace
  - validation: default
  - cluster: local
  - family: kitchen  # last, or the groups above could not follow it
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

seed: 2611
until: publish  # sample, validate, render or publish
demo_views: true  # render the scripted task (state B) as well as the scene at rest (state A)
output_root: outputs  # runs and caches go under it

# The pipeline names each run's folder once the config is known to be sound, so Hydra writes nothing.
hydra:
  run:
    dir: .
  sweep:
    dir: ${output_root}/sweeps/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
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
        refscene -m seed='range(0,5)'                   several scenes, one after another
        refscene --cfg job                              print the config
        refscene doctor                                 show what works on this machine

      Config groups (choose with group=option):

      $APP_CONFIG_GROUPS
      Hydra's own flags: refscene --hydra-help

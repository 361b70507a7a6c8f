# For engine=isaac, renderer=isaac_rtx or renderer.backend=cuda. Isaac needs a GPU with RT cores, such as an L40S.
defaults:
  - slurm
  - _self_

gres: gpu:1
cpus: 8
mem_gb: 48
timeout_min: 120

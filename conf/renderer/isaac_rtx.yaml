# Isaac Sim's path tracer, in its own Python: see isaac.python.
_target_: refscene.render.isaac_rtx.IsaacRtx
name: isaac_rtx
samples: 64  # per pixel, in each subframe
subframes: 8
warmup: 64  # updates before the frame is taken
denoiser: true  # OptiX. Each view records whether it ran

_target_: refscene.render.config.PathTrace
name: pathtrace
backend: auto  # the fastest that works of cuda, llvm and scalar
samples: 4  # per pixel: 1, 4, 16, 64, 256 or 1024
bounces: 5
denoiser: high  # none, fast, balanced or high
exposure: 0.8
radiance_per_intensity: 0.001  # from the intensities of USD lights

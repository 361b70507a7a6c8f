# A quick look, held to the same gates.
defaults:
  - pathtrace
  - _self_

name: draft
samples: 1
bounces: 3
denoiser: fast

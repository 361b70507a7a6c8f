# The default limits, tightened where the family has a file in strict_limits/.
defaults:
  - default
  - optional strict_limits@limits: ${family}
  - _self_

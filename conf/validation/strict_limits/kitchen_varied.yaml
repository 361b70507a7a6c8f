defaults:
  - kitchen

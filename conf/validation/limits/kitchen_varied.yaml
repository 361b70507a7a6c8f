defaults:
  - kitchen
  - _self_

visibility: {handle_exempt: []}

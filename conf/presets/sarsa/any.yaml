defaults:
  - /presets/tabular/any

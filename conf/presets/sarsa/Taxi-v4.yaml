defaults:
  - /presets/tabular/Taxi-v4

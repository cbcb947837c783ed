# @package _global_
defaults:
  - /presets/tabular/CliffWalking-v1
  - _self_

exploration:
  end: 0.0 # while it still explores, its greedy policy can walk in a circle unnoticed
  fraction: 0.8

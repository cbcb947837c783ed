# @package _global_
defaults:
  - /presets/dqn/MinAtar
  - _self_

agent:
  loss:
    initial: [0.0, 25.0]

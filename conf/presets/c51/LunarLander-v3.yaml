# @package _global_
defaults:
  - /presets/dqn/LunarLander-v3
  - _self_

agent:
  loss:
    initial: [-150.0, 150.0]

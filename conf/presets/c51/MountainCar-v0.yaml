# @package _global_
defaults:
  - /presets/dqn/MountainCar-v0
  - _self_

agent:
  loss:
    initial: [-100.0, 0.0]

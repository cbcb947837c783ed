# @package _global_
defaults:
  - /presets/dqn/Acrobot-v1
  - _self_

agent:
  loss:
    initial: [-100.0, 0.0]

# @package _global_
defaults:
  - /presets/dqn/CartPole-v1
  - _self_

agent:
  loss:
    initial: [0.0, 50.0]
    atoms: 26

# @package _global_
# Tuned on seeds from 1000 up.
total_steps: 100_000
env:
  normalize_obs: true
agent:
  train_every: 4
  anneal_lr: true
  optimizer:
    lr: 2.0e-3
network:
  layer_norm: true
replay:
  capacity: 50_000
exploration:
  _target_: rlx.exploration.EpsilonGreedy # what these values are for
  end: 0.1
  fraction: 0.1
target_update:
  every: 200

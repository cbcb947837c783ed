# @package _global_
total_steps: 30_000
eval:
  every: 3000
agent:
  anneal_lr: true
  optimizer:
    lr: 3.0e-3
network:
  layer_norm: true
target_update:
  every: 50

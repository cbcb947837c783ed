# @package _global_
# Tuned on seeds from 1000 up, for nine seeds in ten to reach 500 in few steps.
total_steps: 28_000
eval:
  every: 4000
env:
  normalize_obs: true # the pole's angle is tiny beside the velocities
agent:
  gamma: 0.98 # at 0.99, one seed in seven still drifts off the track
  train_every: 4
  anneal_lr: true
  optimizer:
    lr: 2.0e-3
network:
  layer_norm: true # without it, frequent target copies make Q diverge
replay:
  capacity: 8000
exploration:
  _target_: rlx.exploration.EpsilonGreedy # what these values are for
  end: 0.1
  fraction: 0.1
target_update:
  every: 32

# @package _global_
total_steps: 60_000
agent:
  optimizer:
    lr: 0.2
exploration:
  _target_: rlx.exploration.EpsilonGreedy # what these values are for
  start: 1.0 # at a constant 0.1, Double Q-learning settles for the long way round
  end: 0.1
  fraction: 0.5

# @package _global_
total_steps: 100_000
agent:
  optimizer:
    lr: 0.5 # nothing in Taxi is random
exploration:
  _target_: rlx.exploration.EpsilonGreedy # what these values are for
  start: 0.1
  end: 0.0 # so that Sarsa's values become those of its greedy policy
  fraction: 0.8

# @package _global_
# Does exploring early and exploiting late avoid optima that replay alone cannot?
defaults: [parts/classic_control, _self_]

study:
  baseline: epsilon=none
  axes:
    epsilon:
      none: [exploration=greedy]
      constant: [exploration.start=0.1, exploration.end=0.1]
      falling: [exploration.start=0.5, exploration.end=0.1, exploration.fraction=1]

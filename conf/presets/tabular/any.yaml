# @package _global_
# Values that start at 0 already make a table try each action, so a constant ε is enough.
exploration:
  _target_: rlx.exploration.EpsilonGreedy # what these values are for
  start: 0.1
  end: 0.1

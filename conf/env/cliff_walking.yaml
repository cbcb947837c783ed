# @package _global_
# Walk a grid along the edge of a cliff (Sutton and Barto, example 6.6).
defaults:
  - cartpole
  - _self_

env:
  id: CliffWalking-v1 # the Gymnasium id
eval:
  max_steps: 200 # it has no time limit, and a greedy policy can walk in circles

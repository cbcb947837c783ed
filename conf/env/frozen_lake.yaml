# @package env
# Cross a slippery 4 × 4 grid without falling in.
defaults: [cartpole, _self_]

id: FrozenLake-v1 # the Gymnasium id

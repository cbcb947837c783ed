# @package env
# Two states in which taking the max misleads (Sutton and Barto, example 6.7).
defaults: [cartpole, _self_]

id: rlx/MaximizationBias-v0 # the Gymnasium id

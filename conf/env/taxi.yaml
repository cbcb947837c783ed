# @package env
# Fetch and deliver a passenger on a grid, with action masks.
defaults: [cartpole, _self_]

id: Taxi-v4 # the Gymnasium id

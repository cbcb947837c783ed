# @package env
# Rock an underpowered car out of a valley.
defaults: [cartpole, _self_]

id: MountainCar-v0 # the Gymnasium id

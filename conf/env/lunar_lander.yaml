# @package env
# Land a craft between two flags. Needs the box2d extra.
defaults: [cartpole, _self_]

id: LunarLander-v3 # the Gymnasium id

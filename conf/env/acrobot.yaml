# @package env
# Swing a two-link arm above a line.
defaults: [cartpole, _self_]

id: Acrobot-v1 # the Gymnasium id

# @package env
# Swing a pendulum upright with a continuous torque.
defaults: [cartpole, _self_]

id: Pendulum-v1 # the Gymnasium id

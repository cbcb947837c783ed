# @package agent
# Double DQN: DQN in which the online network picks the next action.
defaults: [dqn, _self_]

double: true # the only difference

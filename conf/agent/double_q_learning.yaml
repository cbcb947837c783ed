# @package agent
# Tabular Double Q-learning: one table picks the next action, and another values it.
defaults: [q_learning, _self_]

_target_: rlx.agents.double_q_learning.DoubleQLearning

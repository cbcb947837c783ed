# @package agent
# Tabular Sarsa: learns the values of the policy that it follows, exploration included.
defaults: [q_learning, _self_]

_target_: rlx.agents.sarsa.Sarsa

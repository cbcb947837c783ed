# @package _global_
# Tabular Sarsa: learns the values of the policy that it follows, exploration included.
defaults: [q_learning, _self_]

preset: sarsa # the folder in presets/ that holds its tuned values

agent:
  _target_: rlx.agents.sarsa.Sarsa

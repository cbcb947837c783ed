# @package _global_
# A scripted policy for CartPole: push the way that the pole leans.
total_steps: 10_000 # it has nothing to learn

agent:
  _target_: rlx.agents.scripted.Scripted
  rule:
    _target_: rlx.agents.scripted.angle_rule # any function from an observation to an action

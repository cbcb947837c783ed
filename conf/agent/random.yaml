# @package _global_
# Any allowed action: the floor for every other agent.
total_steps: 10_000 # it has nothing to learn

agent:
  _target_: rlx.agents.random.Random

# @package _global_
# Does learning from the newest data alone, or from a frozen buffer, fail?
defaults: [parts/classic_control, _self_]

hydra:
  sweeper:
    params:
      replay.preload_steps: 10000
      replay.preload_epsilon: 0.1

study:
  baseline: buffer=uniform
  # The other agent: a Double DQN trained on each env, under a seed that no arm uses.
  first: [agent=ddqn, "env.id=CartPole-v1,MountainCar-v0", seed=100]
  axes:
    buffer:
      uniform: [replay=uniform]
      none: [replay=none]
      mixed:
        - replay.preload=${out}/.first/env.id=${env.id}/seed=100
        - replay.preload_share=0.5
      frozen:
        - replay.preload=${out}/.first/env.id=${env.id}/seed=100
        - replay.preload_share=1

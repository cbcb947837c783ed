# @package _global_
# Do hard copies serve DQN well, and does the residual gradient suit V but not Q?
defaults: [parts/classic_control, _self_]

study:
  baseline: target_update=none
  axes:
    agent:
      dqn: [agent=dqn]
      a2c:
        - agent=a2c
        - env.normalize_obs=false
        - network.layer_norm=false
        - agent.train_every=32
        - agent.gae_lambda=0.95
        - agent.entropy_weight=0.03
        - agent.max_grad_norm=0.5
    target_update:
      none: [target_update=none]
      hard: [target_update=hard]
      soft: [target_update=soft, target_update.tau=0.05]
      residual: [target_update=residual]

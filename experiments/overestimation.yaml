# @package _global_
# DQN against Double DQN on three envs, with each action offered 1, 4 and 16 times.
hydra:
  sweeper:
    params:
      seed: range(16)
      preset: none
      eval.episodes: 10
      network.hidden: "[64,64]"
      network.layer_norm: false # as in the papers
      agent.gamma: 0.99
      agent.loss: mse
      agent.batch_size: 64
      agent.learning_starts: 1000
      agent.train_every: 4
      agent.max_grad_norm: 10
      agent.anneal_lr: true
      agent.optimizer.lr: 2e-3
      replay.capacity: 50000
      exploration.start: 1.0
      exploration.end: 0.1
      exploration.fraction: 0.1
      target_update.every: 100

study:
  baseline: agent=dqn
  axes:
    env:
      cartpole: [env=cartpole, total_steps=30000, eval.every=7500]
      acrobot: [env=acrobot, total_steps=30000, eval.every=10000]
      lunar_lander: [env=lunar_lander, total_steps=60000, eval.every=20000]
    copies:
      1: ["env.wrappers=[{_target_: rlx.envs.wrappers.DuplicateActions, copies: 1}]"]
      4: ["env.wrappers=[{_target_: rlx.envs.wrappers.DuplicateActions, copies: 4}]"]
      16: ["env.wrappers=[{_target_: rlx.envs.wrappers.DuplicateActions, copies: 16}]"]
    agent:
      dqn: [agent=dqn]
      ddqn: [agent=ddqn]

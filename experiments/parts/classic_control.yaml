# @package _global_
# What the studies of targets, replay and exploration share: a DQN that solves both envs.
hydra:
  sweeper:
    params:
      seed: range(16)
      preset: none
      eval.episodes: 10
      env.normalize_obs: true
      network.hidden: "[64,64]"
      network.layer_norm: true
      agent.loss: mse
      agent.batch_size: 64
      agent.learning_starts: 1000
      agent.train_every: 4
      agent.max_grad_norm: 10
      agent.anneal_lr: true
      agent.optimizer.lr: 2e-3
      exploration.start: 1.0
      exploration.end: 0.1
      exploration.fraction: 0.1

study:
  axes:
    env:
      cartpole:
        - env=cartpole
        - total_steps=28000
        - eval.every=7000
        - agent.gamma=0.98
        - replay.capacity=8000
        - target_update.every=32
      mountain_car:
        - env=mountain_car
        - total_steps=50000
        - eval.every=10000
        - agent.gamma=0.99
        - replay.capacity=20000
        - target_update.every=100

# @package _global_
# Sutton and Barto's example 6.6: Q-learning finds the shortest path, and Sarsa falls less often.
hydra:
  sweeper:
    params:
      agent: q_learning,sarsa
      seed: range(50)
      preset: none
      env: cliff_walking
      total_episodes: 500
      log.tensorboard: false
      eval.every: "null"
      eval.episodes: 1
      agent.gamma: 1
      agent.optimizer.lr: 0.5
      exploration.start: 0.1
      exploration.end: 0.1

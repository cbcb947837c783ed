# @package _global_
# Sutton and Barto's example 6.7: how often Q-learning is lured left, over 1,000 seeds.
hydra:
  sweeper:
    params:
      agent: q_learning,double_q_learning
      seed: range(1000)
      preset: none
      env: maximization_bias
      total_episodes: 300
      log.tensorboard: false
      eval.every: "null"
      eval.episodes: 1
      agent.gamma: 1
      agent.optimizer.lr: 0.1
      exploration.start: 0.1
      exploration.end: 0.1

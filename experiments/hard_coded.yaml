# @package _global_
# A hard-coded rule against a tutorial's REINFORCE, on CartPole capped at 200 steps.
hydra:
  sweeper:
    params:
      seed: range(16)
      preset: none
      env: cartpole
      env.max_episode_steps: 200
      eval.every: "null"
      eval.episodes: 500
      network.hidden: "[5]"
      network.activation: elu
      network.init: glorot
      network.layer_norm: false
      agent.gamma: 0.95
      agent.episodes_per_update: 10
      agent.max_grad_norm: "null"
      agent.anneal_lr: false
      agent.optimizer.lr: 0.01

study:
  axes:
    policy:
      angle_rule: [agent=angle_rule, total_episodes=1]
      reinforce_30_updates: [agent=reinforce, total_episodes=300]
      reinforce_150_updates: [agent=reinforce, total_episodes=1500]

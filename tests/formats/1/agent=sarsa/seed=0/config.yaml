seed: 0
total_steps: 100
total_episodes: null
schedule_length: null
out: '1'
device: cpu
preset: tabular
eval:
  every: 50
  episodes: 1
  max_steps: 20
  value_states: 50
log:
  every: 25
  tensorboard: true
  video: false
checkpoint:
  every_seconds: 120.0
sweep:
  workers: null
  max_stack: null
env:
  _target_: rlx.envs.source.GymEnv
  id: FrozenLake-v1
  num_envs: 1
  max_episode_steps: null
  kwargs: {}
  wrappers: []
  normalize_obs: false
  subprocess: false
agent:
  _target_: rlx.agents.sarsa.Sarsa
  gamma: 0.99
  optimizer:
    _target_: rlx.tables.StepSize
    lr: 0.1
exploration:
  _target_: rlx.exploration.EpsilonGreedy
  start: 0.1
  end: 0.1
  fraction: 0.2

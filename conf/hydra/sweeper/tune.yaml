# Search for the values with the best IQM return, with Optuna. Needs the optuna extra.
defaults:
  - optuna
  - _self_

direction: maximize # the IQM over the seeds of the final return
n_trials: 20 # configs to try
n_jobs: 1 # trials at once; on one machine, a trial already uses every core
sampler:
  seed: 0 # the same search each time

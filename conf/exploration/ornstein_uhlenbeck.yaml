# Noise with a memory on continuous actions.
_target_: rlx.exploration.OrnsteinUhlenbeck
start: 0.1 # σ of each step's new noise at first, as a share of half the action range
end: 0.1 # σ at last
fraction: 1.0 # the share of the budget over which it moves
theta: 0.15 # the share of the noise that fades in each step

# Independent noise on continuous actions.
_target_: rlx.exploration.Gaussian
start: 0.1 # σ at first, as a share of half the action range
end: 0.1 # σ at last
fraction: 1.0 # the share of the budget over which it moves

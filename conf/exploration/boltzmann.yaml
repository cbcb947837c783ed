# Each action with probability softmax(Q / temperature).
_target_: rlx.exploration.Boltzmann
start: 1.0 # the temperature at first, in units of return
end: 0.1 # the temperature at last
fraction: 0.2 # the share of the budget over which it falls

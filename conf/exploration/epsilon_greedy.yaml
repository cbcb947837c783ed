# A random action with probability ε, which falls linearly and then stays.
_target_: rlx.exploration.EpsilonGreedy
start: 1.0 # ε at first
end: 0.05 # ε at last
fraction: 0.2 # the share of the budget over which it falls

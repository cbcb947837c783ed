# No exploration: always the best action.
_target_: rlx.exploration.Greedy

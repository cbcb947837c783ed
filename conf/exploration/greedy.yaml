# Always a best action, with ties broken at random.
_target_: rlx.exploration.Greedy

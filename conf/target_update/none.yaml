# One network. The target is computed with it, and counts as a constant.
_target_: rlx.target_updates.Detached

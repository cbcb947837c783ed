# One network, and the gradient flows through both sides of the TD error.
_target_: rlx.target_updates.Residual

# Fully connected layers.
_target_: rlx.networks.MLP
hidden: [64, 64] # the width of each hidden layer
layer_norm: false # true: normalise each hidden layer before its activation
activation: relu # or tanh, elu, gelu, silu
init: default # torch's own; or glorot, or orthogonal with a near-zero last layer

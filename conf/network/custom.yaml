# Your own nn.Module, built with input_shape and output_size.
_target_: ??? # its import path; add other arguments with +network.NAME=VALUE

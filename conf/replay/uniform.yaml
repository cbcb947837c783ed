# Sample evenly from the newest transitions.
_target_: rlx.replay.Uniform
capacity: 50_000 # transitions kept for each run

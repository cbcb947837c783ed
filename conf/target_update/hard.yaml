# Copy the online weights to the target network at intervals.
_target_: rlx.target_updates.Hard
every: 250 # env steps between copies

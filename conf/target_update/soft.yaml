# Move the target network a little towards the online one after each update.
_target_: rlx.target_updates.Soft
tau: 0.01 # the share of the way that it moves

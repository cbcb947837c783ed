"""The shipped Hydra config groups, installed as `rlx.conf`."""

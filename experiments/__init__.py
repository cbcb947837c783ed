"""The studies, installed as `rlx.experiments`. Each YAML file is an option of `experiment`."""

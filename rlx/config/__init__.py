"""From config files and overrides to objects. Only this package and the sweeps know Hydra."""

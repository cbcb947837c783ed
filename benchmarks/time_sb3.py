"""Prints Stable-Baselines3's env steps a second on one workload. Runs in the peers' environment."""

import sys
import tempfile
import time

import numpy as np
import torch
from stable_baselines3 import A2C, DDPG, DQN
from stable_baselines3.common.noise import NormalActionNoise
from workloads import WARM_UP, WORKLOADS, Workload


def build(work: Workload, folder: str) -> A2C | DDPG | DQN:
    network = {"net_arch": work.hidden, "activation_fn": torch.nn.ReLU}
    shared = {"learning_rate": 1e-3, "gamma": 0.99, "tensorboard_log": folder, "device": "cpu"}
    shared |= {"policy": "MlpPolicy", "env": work.env, "policy_kwargs": network, "seed": 0}
    if work.agent == "a2c":
        return A2C(**shared, n_steps=work.train_every, use_rms_prop=False, ent_coef=0.01)
    shared |= {"buffer_size": 50_000, "learning_starts": 1000, "batch_size": work.batch_size}
    shared |= {"train_freq": work.train_every, "gradient_steps": work.gradient_steps}
    if work.agent == "ddpg":
        return DDPG(**shared, action_noise=NormalActionNoise(np.zeros(1), np.full(1, 0.1)))
    return DQN(**shared, target_update_interval=500, exploration_fraction=0.1)


def main() -> None:
    torch.set_num_threads(1)
    work = WORKLOADS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        model = build(work, folder).learn(WARM_UP)
        began, steps = time.perf_counter(), model.num_timesteps
        model.learn(work.timed_steps, reset_num_timesteps=False)
        print((model.num_timesteps - steps) / (time.perf_counter() - began))


if __name__ == "__main__":
    main()

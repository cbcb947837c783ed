"""Networks, and a rule for them, as users write them."""

import threading

import numpy as np
import torch
from torch import nn


class Fancy(nn.Module):
    """Has a parameter of its own, one that is never used, BatchNorm and dropout."""

    def __init__(self, input_shape, output_size, width=8):
        super().__init__()
        self.scale = nn.Parameter(torch.rand(()))
        self.unused = nn.Parameter(torch.rand(3))
        self.body = nn.Sequential(
            nn.Linear(input_shape[0], width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2)
        )
        self.head = nn.LazyLinear(output_size)

    def forward(self, x):
        return self.head(self.body(x)) * self.scale


class WrongSize(nn.Linear):
    def __init__(self, input_shape, output_size):
        super().__init__(input_shape[0], output_size + 1)


class ThroughNumPy(nn.Linear):
    def __init__(self, input_shape, output_size):
        super().__init__(input_shape[0], output_size)

    def forward(self, x):
        return super().forward(torch.from_numpy(np.cos(x.numpy())))


class Attentive(nn.Module):
    """Not batched, but the same operations at every call."""

    def __init__(self, input_shape, output_size):
        super().__init__()
        self.norm, self.out = nn.BatchNorm1d(4), nn.Linear(4, output_size)

    def forward(self, x):
        tokens = self.norm(x[:, [3, 2, 1, 0]]).view(-1, 1, 2, 2)
        return self.out(nn.functional.scaled_dot_product_attention(*[tokens] * 3).flatten(1))


class LateCopy:
    """A target rule that swaps the network behind its target."""

    def make_target(self, online):
        self.copy = online.frozen_copy()
        return lambda x: self.copy(x)

    def after_step(self, target, online):
        self.copy = online.frozen_copy()


class Remembers(nn.Module):
    """Changes a Python attribute of an inner module, in one of several ways."""

    def __init__(self, input_shape, output_size, how):
        super().__init__()
        self.how, self.layer = how, nn.Linear(input_shape[0], output_size)
        self.layer.visits, self.layer.sizes, self.layer.mean = 0, {"seen": []}, torch.zeros(())
        self.layer.flag = False

    def forward(self, x):
        layer = self.layer
        if self.how == "visits" and self.training:
            layer.visits += 1
        if self.how == "sizes":
            layer.sizes["seen"].append(len(x))
        if self.how == "mean":
            layer.mean = (layer.mean + x.mean()) / 2
        if self.how == "flag":
            layer.flag = not layer.flag
        if self.how == "new" and self.training:
            layer.new = True
        return layer(x)


class Recurrent(nn.Module):
    """Holds attributes of many kinds, and changes none."""

    def __init__(self, input_shape, output_size):
        super().__init__()
        self.gru, self.out = nn.GRU(1, 3, batch_first=True), nn.Linear(3, output_size)
        self.last, self.lock, self.table = lambda x: x[:, -1], threading.Lock(), np.full(2, np.nan)

    def forward(self, x):
        return self.out(self.last(self.gru(x.unsqueeze(-1))[0]))

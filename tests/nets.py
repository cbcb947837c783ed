"""Networks as users write them."""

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

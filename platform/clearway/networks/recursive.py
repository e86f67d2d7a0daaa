"""The multi-scale, multi-path recursive residual generator of Cao, Li and Zheng (2020)."""

from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import conv, zeroed
from clearway.settings import Settings


class RecursiveBlock(nn.Module):
    """One residual unit applied again and again, each time with a path from the block's input."""

    def __init__(self, width: int, recursions: int) -> None:
        super().__init__()
        self.recursions = recursions
        self.unit = nn.Sequential(nn.ReLU(), conv(width, width), nn.ReLU(), conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        state = x
        for _ in range(self.recursions):
            state = x + self.unit(state)
        return state


class Recursive(Generator):
    def __init__(self, settings: "RecursiveSettings") -> None:
        super().__init__()
        width, sizes = settings.width, settings.kernel_sizes
        self.scales = nn.ModuleList(conv(3, width, size) for size in sizes)
        self.fuse = nn.Sequential(nn.ReLU(), conv(len(sizes) * width, width, 1))
        self.blocks = nn.Sequential(
            *(RecursiveBlock(width, settings.recursions) for _ in range(settings.paths))
        )
        self.out = nn.Sequential(nn.ReLU(), zeroed(conv(width, 3)))
        self.context_px = max(sizes) // 2 + 2 * settings.paths * settings.recursions + 1
        self.tile_px = max(self.tile_px, 4 * self.context_px)

    def forward(self, image: Tensor) -> Prediction:
        features = self.fuse(torch.cat([scale(2 * image - 1) for scale in self.scales], 1))
        return Prediction([image + self.out(self.blocks(features))])


class RecursiveSettings(Settings):
    kind: Literal["recursive"]
    width: PositiveInt = 64
    kernel_sizes: tuple[Literal[1, 3, 5, 7, 9, 11, 13, 15], ...] = Field((3, 5, 7), min_length=1)
    """Side by side at the input."""
    paths: PositiveInt = 3
    """Recursive blocks, each with weights of its own."""
    recursions: PositiveInt = 3

    def build(self) -> Generator:
        return Recursive(self)

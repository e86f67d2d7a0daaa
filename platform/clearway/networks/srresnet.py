"""SRGAN's ×4 generator (Ledig et al., 2017), which He, Zhu and Xu (2023) train with an edge loss."""

from typing import Literal

import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import Residual, conv, zeroed
from clearway.settings import Settings


class SrResNet(Generator):
    scale = 4
    tile_px = 320

    def __init__(self, settings: "SrResNetSettings") -> None:
        super().__init__()
        w = settings.width

        def block() -> Residual:
            return Residual(conv(w, w), nn.BatchNorm2d(w), nn.PReLU(), conv(w, w), nn.BatchNorm2d(w))

        def doubling() -> nn.Sequential:
            return nn.Sequential(conv(w, 4 * w), nn.PixelShuffle(2), nn.PReLU())

        self.head = nn.Sequential(conv(3, w, 9), nn.PReLU())
        self.body = Residual(*(block() for _ in range(settings.blocks)), conv(w, w), nn.BatchNorm2d(w))
        last = conv(w, 3, 9)
        self.tail = nn.Sequential(doubling(), doubling(), zeroed(last) if settings.over_bicubic else last)
        self.over_bicubic = settings.over_bicubic
        self.context_px = 2 * settings.blocks + 8
        self.tile_px = max(self.tile_px, 4 * self.context_px)

    def forward(self, image: Tensor) -> Prediction:
        base = F.interpolate(image, scale_factor=self.scale, mode="bicubic") if self.over_bicubic else 0.5
        return Prediction([base + self.tail(self.body(self.head(2 * image - 1))).float() / 2])


class SrResNetSettings(Settings):
    kind: Literal["srresnet"]
    width: PositiveInt = 64
    blocks: PositiveInt = 16
    over_bicubic: bool = False
    """Predict the difference from bicubic, which the paper does not. A short run needs the head start."""

    def build(self) -> Generator:
        return SrResNet(self)

"""Discriminators: NCHW RGB crops of `size_px` in, one or more scores for each out.

Those that play the minimax game give logits. Their papers' last sigmoid is inside the loss, where it
is numerically safe.
"""

import math
from typing import Literal

from pydantic import PositiveInt
from torch import nn

from clearway.errors import ClearwayError
from clearway.networks.layers import conv
from clearway.settings import Settings


class Patches(Settings):
    """Clearway's own: scores each patch, and has no normalisation, so any batch split gives one gradient."""

    kind: Literal["patches"]
    width: PositiveInt = 24

    def build(self, size_px: int) -> nn.Sequential:
        w = self.width
        layers = [conv(3, w, 4, 2), conv(w, 2 * w, 4, 2), conv(2 * w, 4 * w, 4, 2)]
        activated = (module for layer in layers for module in (layer, nn.LeakyReLU(0.2)))
        return nn.Sequential(*activated, conv(4 * w, 1), nn.Flatten())


class Critic(Settings):
    """The WGAN-GP critic of Cao, Li and Zheng (2020)."""

    kind: Literal["critic"]
    width: PositiveInt = 64
    dense: PositiveInt = 1024
    sigmoid: bool = True
    """The paper ends with one, although it bounds a score that the theory leaves unbounded."""

    def build(self, size_px: int) -> nn.Sequential:
        w, side = self.width, size_px // 16
        if side < 2:
            raise ClearwayError(
                f"The critic needs images of 32 px or more, not {size_px}; raise crops.size_px"
            )
        layers: list[nn.Module] = [conv(3, w, 4, 2), nn.ReLU()]
        for inputs, outputs, stride in (
            (w, 2 * w, 2),
            (2 * w, 4 * w, 2),
            (4 * w, 6 * w, 2),
            (6 * w, 6 * w, 1),
        ):
            layers += [same(inputs, outputs, stride), nn.InstanceNorm2d(outputs), nn.ReLU()]
        layers += [same(6 * w, 1, 1), nn.Flatten(), nn.Linear(side**2, self.dense), nn.Tanh()]
        return nn.Sequential(*layers, nn.Linear(self.dense, 1), *([nn.Sigmoid()] if self.sigmoid else []))


def same(inputs: int, outputs: int, stride: int) -> nn.Module:
    """A 4×4 convolution. At stride 1 it keeps the size only with uneven padding."""
    if stride > 1:
        return conv(inputs, outputs, 4, stride)
    return nn.Sequential(nn.ZeroPad2d((1, 2, 1, 2)), nn.Conv2d(inputs, outputs, 4))


class NineLayers(Settings):
    """The discriminator of An et al., with the widths and strides of Nah et al. (2017)."""

    kind: Literal["nine-layers"]
    width: PositiveInt = 32

    def build(self, size_px: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        inputs, side = 3, size_px
        for times, stride in zip((1, 2, 2, 4, 4, 8, 8, 16, 16), (2, 1, 2, 1, 4, 1, 4, 1, 4), strict=True):
            # Padded apart: in bf16 on a CPU, a padded convolution of a tiny input has wrong gradients.
            layers += [nn.ZeroPad2d(2), nn.Conv2d(inputs, times * self.width, 5, stride), nn.LeakyReLU(0.2)]
            inputs, side = times * self.width, math.ceil(side / stride)
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(inputs * side**2, 1))


class Srgan(Settings):
    """SRGAN's discriminator, with the LeakyReLU slope of He, Zhu and Xu (2023)."""

    kind: Literal["srgan"]
    width: PositiveInt = 64
    dense: PositiveInt = 1024

    def build(self, size_px: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        inputs = 3
        for index in range(8):
            outputs = self.width * 2 ** (index // 2)
            norm = [nn.BatchNorm2d(outputs)] if index else []
            layers += [conv(inputs, outputs, 3, 1 + index % 2), *norm, nn.LeakyReLU(0.1)]
            inputs = outputs
        dense = nn.Linear(inputs * math.ceil(size_px / 16) ** 2, self.dense)
        return nn.Sequential(*layers, nn.Flatten(), dense, nn.LeakyReLU(0.1), nn.Linear(self.dense, 1))

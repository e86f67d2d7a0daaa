"""Layers that several networks share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Residual(nn.Sequential):
    """x + f(x), where f is the given layers in sequence."""

    def forward(self, x: Tensor) -> Tensor:
        change = super().forward(x)
        return x + change if torch.is_grad_enabled() else change.to(x.dtype).add_(x)


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    """A convolution that divides height and width by exactly its stride."""
    return nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2)


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """Starts a branch at zero, so that the network starts as its skip connection."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def gaussian_pyramid(image: Tensor, levels: int) -> list[Tensor]:
    """Coarse to fine. The even binomial kernel keeps each level centred on the one below."""
    taps = image.new_tensor([1, 3, 3, 1]) / 8
    kernel = taps.outer(taps).expand(image.shape[1], 1, 4, 4)
    pyramid = [image]
    with torch.autocast(image.device.type, enabled=False):
        while len(pyramid) < levels:
            padded = F.pad(pyramid[0], (1, 1, 1, 1), mode="replicate")
            pyramid.insert(0, F.conv2d(padded, kernel, stride=2, groups=image.shape[1]))
    return pyramid

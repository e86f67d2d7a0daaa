"""Clearway's own ×4 upscaler: a few plain convolutions at the input's size, added to bicubic."""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import Residual, conv, zeroed
from clearway.settings import Settings

SCALE = 4


class Branched(nn.Module):
    """A 3×3 and a 1×1 convolution side by side. They are learnt as two, and run as the one they sum to."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.wide = conv(width, width)
        self.point = nn.Parameter(torch.zeros(width, width))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.wide.weight + F.pad(self.point[..., None, None], (1, 1, 1, 1))
        return F.conv2d(x, kernel, self.wide.bias, padding=1)


class Upscaler(Generator):
    scale = SCALE
    tile_px = 384
    bicubic: Tensor

    def __init__(self, settings: "UpscalerSettings") -> None:
        super().__init__()
        width, self.context_px = settings.width, 2 * settings.blocks + 2
        blocks = (Residual(Branched(width), nn.SiLU(), Branched(width)) for _ in range(settings.blocks))
        self.body = nn.Sequential(conv(3, width), *blocks)
        self.head = zeroed(conv(width, 3 * SCALE**2))
        self.register_buffer("bicubic", bicubic_kernels(), persistent=False)

    def forward(self, image: Tensor) -> Prediction:
        image = image.contiguous(memory_format=torch.channels_last)
        with torch.autocast(image.device.type, enabled=False):
            smooth = F.conv2d(F.pad(image, (2, 2, 2, 2), mode="replicate"), self.bicubic)
        detail = self.head(self.body(8 * (image - 0.45)))
        return Prediction([F.pixel_shuffle(smooth.add(detail, alpha=0.05), SCALE)])


def bicubic_kernels() -> Tensor:
    """Bicubic enlargement as a convolution ahead of the pixel shuffle, which is faster than resampling."""
    impulses = torch.eye(75).view(75, 3, 5, 5)
    responses = F.pixel_unshuffle(F.interpolate(impulses, scale_factor=SCALE, mode="bicubic"), SCALE)
    return responses[:, :, 2, 2].T.reshape(-1, 3, 5, 5)


class UpscalerSettings(Settings):
    kind: Literal["upscaler"]
    width: PositiveInt = 32
    blocks: PositiveInt = 6

    def build(self) -> Generator:
        return Upscaler(self)

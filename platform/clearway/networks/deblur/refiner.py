"""Step three: a small U-Net that keeps the detail the inversion found and drops its ringing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.networks.deblur.inverter import LUMA_CORRECTIONS
from clearway.networks.layers import Residual, conv, zeroed


def blocks(width: int, count: int) -> nn.Sequential:
    def block() -> Residual:
        first = conv(width, width)
        nn.init.kaiming_normal_(first.weight)
        return Residual(first, nn.ReLU(inplace=True), zeroed(conv(width, width)))

    return nn.Sequential(*(block() for _ in range(count)))


def level(outer: int, inner: int, *body: nn.Module) -> Residual:
    return Residual(nn.Conv2d(outer, inner, 2, 2), *body, nn.Conv2d(inner, 4 * outer, 1), nn.PixelShuffle(2))


class Refiner(nn.Module):
    """Plain 3×3 convolutions at a quarter of the size and below, which is what a CPU runs fast.

    It predicts how much of each correction to keep at each pixel, and a remainder. Fine detail
    thus reaches the output without having to pass through the narrow network.
    """

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        middle, inner = 2 * width, 3 * width
        core = level(
            width, middle, blocks(middle, 1), level(middle, inner, blocks(inner, 1)), blocks(middle, 1)
        )
        stem = conv(16 * (1 + LUMA_CORRECTIONS) + 16, width)
        self.body = nn.Sequential(stem, blocks(width, depth), core, blocks(width, depth))
        self.head = zeroed(conv(width, 16 + 4 * LUMA_CORRECTIONS + 8 + 4))

    def forward(
        self, luma: Tensor, chroma: Tensor, luma_fix: Tensor, chroma_fix: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What to add to luma and to half-size chroma, given the inverter's corrections to each."""
        full = F.pixel_unshuffle(torch.cat([luma - 0.45, luma_fix], 1), 4)
        half = F.pixel_unshuffle(2 * torch.cat([chroma, chroma_fix], 1), 2)
        packed = torch.cat([full, half], 1).mul_(4).contiguous(memory_format=torch.channels_last)
        found = self.head(self.body(packed)).float().contiguous()
        keep, keep_chroma, chroma_rest = F.pixel_shuffle(found[:, 16:], 2).split([LUMA_CORRECTIONS, 1, 2], 1)
        keep = F.interpolate(keep + 0.25, scale_factor=2, mode="bilinear")
        return (
            (keep * luma_fix).sum(1, keepdim=True) + 0.25 * F.pixel_shuffle(found[:, :16], 4),
            (keep_chroma + 0.5) * chroma_fix + 0.1 * chroma_rest,
        )

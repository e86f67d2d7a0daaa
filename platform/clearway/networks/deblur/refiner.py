"""A small U-Net that keeps the detail an inversion found and drops its ringing. Each pass has its own."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.networks.deblur.colour import doubled
from clearway.networks.layers import Residual, conv, zeroed

CORRECTIONS = 3


def blocks(width: int, count: int) -> nn.Sequential:
    def block() -> Residual:
        first = conv(width, width)
        nn.init.kaiming_normal_(first.weight)
        return Residual(first, nn.ReLU(inplace=True), zeroed(conv(width, width)))

    return nn.Sequential(*(block() for _ in range(count)))


def level(outer: int, inner: int, *body: nn.Module) -> Residual:
    return Residual(nn.Conv2d(outer, inner, 2, 2), *body, nn.Conv2d(inner, 4 * outer, 1), nn.PixelShuffle(2))


def read(planes: Tensor, weight: Tensor, bias: Tensor | None, cell_px: int) -> Tensor:
    return F.conv2d(planes, F.pixel_shuffle(weight.contiguous(), cell_px), bias, cell_px, cell_px)


class Refiner(nn.Module):
    """Plain 3×3 convolutions on cells of 2×2 or 4×4 pixels and larger, which is what a CPU runs fast.

    It predicts how much of each correction to keep at each pixel, and a remainder. Fine detail
    thus reaches the output without having to pass through the narrow network.
    """

    def __init__(self, width: int, depth: int, cell_px: int, first_keep: float) -> None:
        super().__init__()
        self.cell_px, self.first_keep = cell_px, first_keep
        middle, inner, area = 2 * width, 3 * width, cell_px**2
        core = level(
            width, middle, blocks(middle, 1), level(middle, inner, blocks(inner, 1)), blocks(middle, 1)
        )
        stem = conv(area * (2 + CORRECTIONS), width)
        self.body = nn.Sequential(stem, blocks(width, depth), core, blocks(width, depth))
        self.head = zeroed(conv(width, area + area // 4 * (CORRECTIONS + 3)))

    def forward(
        self, luma: Tensor, chroma: Tensor, luma_fix: Tensor, chroma_fix: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What to add to luma and to half-size chroma, given corrections to each to choose among."""
        cell, stem = self.cell_px, cast(nn.Conv2d, self.body[0])
        # The first layer reads cells. Its weights are unpacked to pixels, quicker than packing the pixels.
        on_full, on_half = stem.weight.split((1 + CORRECTIONS) * cell**2, 1)
        x = read(torch.cat([luma - 0.45, luma_fix], 1), 4 * on_full, stem.bias, cell)
        x += read(torch.cat([chroma, chroma_fix], 1), 8 * on_half, None, cell // 2)
        x = self.body[1:](x.contiguous(memory_format=torch.channels_last))
        found = self.head(x).to(torch.float32, memory_format=torch.contiguous_format)
        halves = F.pixel_shuffle(found[:, cell**2 :], cell // 2)
        keep, keep_chroma, chroma_rest = halves.split([CORRECTIONS, 1, 2], 1)
        keep = doubled(keep + self.first_keep)
        rest = F.pixel_shuffle(found[:, : cell**2], cell)
        return (
            (keep * luma_fix).sum(1, keepdim=True).add_(rest, alpha=0.25),
            (keep_chroma + 2 * self.first_keep) * chroma_fix + 0.1 * chroma_rest,
        )

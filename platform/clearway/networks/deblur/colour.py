"""Luma and half-size chroma, as cameras and codecs keep them."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.motion import GAMMA

RED, GREEN, BLUE = 0.299, 0.587, 0.114


def luma(image: Tensor) -> Tensor:
    """N1HW from NCHW RGB or grey."""
    if image.shape[1] == 1:
        return image
    return (RED * image[:, :1]).add_(image[:, 1:2], alpha=GREEN).add_(image[:, 2:], alpha=BLUE)


def halved(planes: Tensor) -> Tensor:
    # Several times faster than pooling on a CPU.
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).div_(4)


def doubled(planes: Tensor) -> Tensor:
    # As single planes, since PyTorch rounds three channels differently on one core and on two.
    return F.interpolate(planes.flatten(0, 1)[:, None], scale_factor=2, mode="bilinear").view(
        *planes.shape[:2], 2 * planes.shape[2], -1
    )


def chroma(image: Tensor) -> Tensor:
    """Red and blue, less luma, at half size."""
    half = halved(image)
    return (half[:, ::2] - luma(half)).contiguous()


def rgb_of(luma_plane: Tensor, chroma_planes: Tensor) -> Tensor:
    red, blue = chroma_planes.split(1, 1)
    half = torch.cat([red, -(RED * red + BLUE * blue) / GREEN, blue], 1)
    return doubled(half).add_(luma_plane)


def light_of(stored: Tensor, power: float = GAMMA) -> Tensor:
    # Several times faster than `**` on a CPU.
    return stored.clamp(min=1e-4).log_().mul_(power / math.log(2)).exp2_()

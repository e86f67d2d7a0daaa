"""Bicubic enlargement, the floor of every super-resolution table."""

import torch.nn.functional as F
from torch import Tensor

from clearway.networks.contract import Generator, Prediction


class Bicubic(Generator):
    context_px = 4

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, image: Tensor) -> Prediction:
        # With `antialias`, PyTorch uses the cubic of MATLAB's imresize (a = -0.5), as the papers do.
        return Prediction([F.interpolate(image, scale_factor=self.scale, mode="bicubic", antialias=True)])

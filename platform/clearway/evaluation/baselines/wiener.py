"""scikit-image's Wiener filter, for a straight motion that is known."""

import math

import cv2
import numpy as np
import torch
from skimage.restoration import wiener
from torch import Tensor

from clearway.evaluation.baselines.signals import noise_level, periodic
from clearway.motion import Motion, fspecial_motion
from clearway.networks.contract import Generator, Prediction

BALANCE_PER_NOISE_VARIANCE = 100
EASING = (1024, 256, 256, 64, 64, 16, 16, 4, 1)
"""The balance of each pass, as a multiple. The smooth ones settle the margin before it can ring."""


class Wiener(Generator):
    def __init__(self, motion: Motion) -> None:
        super().__init__()
        self.kernel = fspecial_motion(motion.length_px, motion.angle_deg).astype(np.float32)
        self.context_px = max(64, 4 * math.ceil(motion.length_px))
        self.tile_px = 32 * self.context_px

    def forward(self, image: Tensor) -> Prediction:
        height, width = image.shape[2:]
        noise = noise_level(image[0].cpu(), torch.from_numpy(self.kernel))
        balance = BALANCE_PER_NOISE_VARIANCE * noise**2
        planes = periodic(image[0], 2 * max(self.kernel.shape) + 2).cpu().numpy()
        restored = np.stack([self.invert(plane, height, width, balance) for plane in planes])
        return Prediction([torch.from_numpy(restored)[None]])

    def invert(self, plane: np.ndarray, height: int, width: int, balance: float) -> np.ndarray:
        """The margin is a guess, and a wrong guess rings. Each pass takes it from the last one's result."""
        seen, reach = plane[:height, :width], max(self.kernel.shape)
        for factor in EASING:
            sharp = wiener(plane, self.kernel, balance * factor, clip=False)
            plane = cv2.filter2D(np.pad(sharp, reach, "wrap"), -1, self.kernel)[reach:-reach, reach:-reach]
            plane[:height, :width] = seen
        return sharp[:height, :width]

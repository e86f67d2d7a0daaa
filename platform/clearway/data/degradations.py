"""The published methods' degradations, and the choice among all of them."""

import math
from typing import Annotated, Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import Field, PositiveFloat

from clearway.data.camera import Camera, compressed
from clearway.data.contract import Degradation, Pair
from clearway.motion import fspecial_motion, path_kernel
from clearway.settings import Range, Share


class StraightMotion(Degradation):
    """MATLAB's `fspecial('motion', length, angle)`, then Gaussian noise."""

    kind: Literal["straight-motion"]
    length_px: PositiveFloat = 9
    angle_deg: float = 0
    noise_levels: float = Field(2, ge=0)
    """The largest standard deviation of the noise, in levels out of 255."""

    @property
    def margin_px(self) -> int:
        return math.ceil(self.length_px / 2)

    def apply(self, sharp: np.ndarray, rng: np.random.Generator) -> Pair:
        blurred = cv2.filter2D(sharp, cv2.CV_32F, fspecial_motion(self.length_px, self.angle_deg))
        return Pair(noisy(self.trim(blurred), self.noise_levels, rng), self.trim(sharp))


class RandomPaths(Degradation):
    """Motion along a path whose heading wanders, then Gaussian noise."""

    kind: Literal["random-paths"]
    length_px: Range = (3, 21)
    noise_levels: float = Field(2, ge=0)

    @property
    def margin_px(self) -> int:
        return math.ceil(self.length_px[1] / 2) + 1

    def apply(self, sharp: np.ndarray, rng: np.random.Generator) -> Pair:
        points = 64
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, rng.uniform(0, 0.2), points).cumsum()
        path = (
            np.stack([np.cos(heading), np.sin(heading)], 1).cumsum(0) * rng.uniform(*self.length_px) / points
        )
        blurred = cv2.filter2D(sharp, cv2.CV_32F, path_kernel(path))
        return Pair(noisy(self.trim(blurred), self.noise_levels, rng), self.trim(sharp))


class Reduction(Degradation):
    """Antialiased bicubic reduction to a quarter, as super-resolution benchmarks are made."""

    kind: Literal["reduction"]
    stored_share: Share = 0
    """Crops that then gain noise and are stored as JPEG, as a camera's pictures are."""
    noise_levels: float = Field(6, ge=0)
    jpeg_quality: Range = (50, 98)

    @property
    def scale(self) -> int:
        return 4

    @property
    def margin_px(self) -> int:
        return 2 * self.scale

    def apply(self, sharp: np.ndarray, rng: np.random.Generator) -> Pair:
        size = (sharp.shape[1] // self.scale, len(sharp) // self.scale)
        small = np.asarray(Image.fromarray(sharp).resize(size, Image.Resampling.BICUBIC))
        if self.stored_share and rng.random() < self.stored_share:
            quality = round(rng.uniform(*self.jpeg_quality))
            small = compressed(noisy(small, self.noise_levels * rng.random(), rng), "JPEG", quality=quality)
        return Pair(self.trim(small, self.scale), self.trim(sharp))


def noisy(image: np.ndarray, most_levels: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal(image.shape, np.float32)
    return cv2.addWeighted(image, 1, noise, rng.uniform(0, most_levels), 0, dtype=cv2.CV_8U)


DegradationSettings = Annotated[
    Camera | StraightMotion | RandomPaths | Reduction, Field(discriminator="kind")
]

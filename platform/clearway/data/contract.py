"""What drawing batches needs to know about any degradation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clearway.settings import Settings


@dataclass
class Pair:
    """HWC uint8 RGB (or HW grey) images of one scene, and the (dx, dy) of the blur if it is known."""

    degraded: np.ndarray
    sharp: np.ndarray
    motion: np.ndarray | None = None
    bend_rad: float = 0
    is_tracked: bool = False
    """Whether the generator is told the motion, as tracking tells it in a video."""


class Degradation(Settings):
    """Makes a training pair from a sharp crop."""

    labels_motion: ClassVar[bool] = False

    @property
    def scale(self) -> int:
        """Sharp pixels per degraded pixel, along each side."""
        return 1

    @property
    def margin_px(self) -> int:
        """The border of the sharp crop that only lends context, and is not part of the pair."""
        return 0

    def apply(self, sharp: np.ndarray, rng: np.random.Generator) -> Pair:
        raise NotImplementedError

    def trim(self, image: np.ndarray, scale: int = 1) -> np.ndarray:
        margin = self.margin_px // scale
        return image[margin : len(image) - margin, margin : image.shape[1] - margin]

"""Draws one training pair from a stored example."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from clearway.data.contract import Degradation, Pair
from clearway.data.shards import Example
from clearway.media.images import decode_rgb
from clearway.settings import Settings, Share


@dataclass
class Scene:
    """A decoded example."""

    sharp: np.ndarray
    degraded: np.ndarray | None
    boxes: list[list[int]]

    @classmethod
    def of(cls, example: Example, grey: bool = False) -> "Scene":
        sharp = decode_rgb(example.sharp, example.name)
        degraded = decode_rgb(example.degraded, example.name) if example.degraded else None
        return cls(cv2.cvtColor(sharp, cv2.COLOR_RGB2GRAY) if grey else sharp, degraded, example.boxes)

    def zoomed(self, factor: float) -> "Scene":
        def resized(image: np.ndarray, size: np.ndarray) -> np.ndarray:
            method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
            return cv2.resize(image, size.tolist(), interpolation=method)

        if factor == 1:
            return self
        lesser = self.sharp if self.degraded is None else self.degraded
        size = np.ceil(np.multiply(lesser.shape[1::-1], factor)).astype(int)
        return Scene(
            resized(self.sharp, size * (len(self.sharp) // len(lesser))),
            None if self.degraded is None else resized(self.degraded, size),
            [[round(edge * factor) for edge in box] for box in self.boxes],
        )

    def pair(
        self,
        size_px: int,
        centre: np.ndarray,
        degradation: Degradation,
        rng: np.random.Generator,
        flip: bool = False,
        turns: int = 0,
    ) -> tuple[Pair, np.ndarray]:
        """The crop nearest to `centre` (y, x), and its corner. A small real pair is kept whole."""
        if self.degraded is None:
            side = size_px + 2 * degradation.margin_px
            start, extent = nearest(self.sharp, centre, side)
            crop = cut(self.sharp, start, extent)
            crop = cv2.copyMakeBorder(crop, 0, side - len(crop), 0, side - crop.shape[1], cv2.BORDER_REFLECT)
            # Turned before it is degraded, so that a blur's stated direction holds.
            return degradation.apply(turned(crop, flip, turns), rng), start + degradation.margin_px
        scale = len(self.sharp) // len(self.degraded)
        start, extent = nearest(self.degraded, centre // scale, size_px // scale)
        degraded, sharp = cut(self.degraded, start, extent), cut(self.sharp, start * scale, extent * scale)
        return Pair(turned(degraded, flip, turns), turned(sharp, flip, turns)), start * scale


class Crops(Settings):
    size_px: PositiveInt
    """On the sharp side."""
    box_share: Share = 0.4
    """Crops drawn around a box, where the data has boxes."""
    flips: bool = False
    rotations: bool = False
    zooms: tuple[Annotated[float, Field(ge=0.1, le=4)], ...] = Field((1,), min_length=1)
    """Each example is first resized by one of these."""

    def draw(self, scenes: list[Scene], degradation: Degradation, rng: np.random.Generator) -> Pair:
        zoom = self.zooms[rng.integers(len(self.zooms))]
        boxed = [scene for scene in scenes if scene.boxes]
        if boxed and rng.random() < self.box_share:
            scene = boxed[rng.integers(len(boxed))].zoomed(zoom)
            x, y, w, h = scene.boxes[rng.integers(len(scene.boxes))]
            jitter = self.size_px // 5
            centre = np.array([y + h // 2, x + w // 2]) + rng.integers(-jitter, jitter + 1, 2)
        else:
            scene = scenes[rng.integers(len(scenes))].zoomed(zoom)
            room = np.subtract(scene.sharp.shape[:2], self.size_px).clip(0)
            centre = rng.integers(room + 1) + self.size_px // 2
        flip, turns = self.flips and rng.random() < 0.5, int(rng.integers(4)) * self.rotations
        return scene.pair(self.size_px, centre, degradation, rng, flip, turns)[0]


def nearest(image: np.ndarray, centre: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The corner and the extent of as much of a square as fits in the image."""
    extent = np.minimum(image.shape[:2], side)
    return (centre - extent // 2).clip(0, image.shape[:2] - extent), extent


def cut(image: np.ndarray, start: np.ndarray, extent: np.ndarray) -> np.ndarray:
    return image[start[0] : start[0] + extent[0], start[1] : start[1] + extent[1]]


def turned(image: np.ndarray, flip: bool, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(cv2.flip(image, 1) if flip else image, turns))

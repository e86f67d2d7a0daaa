"""A picture that is held, as in a paused recording or a slow camera's export, is restored as a still."""

import functools
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from clearway.restoring.restorer import Restored
from clearway.restoring.temporal.movement import changes_between
from clearway.restoring.temporal.shots import Restore, Shot

LEAST_AREA, LEAST_CONFIDENCE = 0.05, 0.85
"""An empty road is a held picture too, so the blur must be beyond doubt."""


class Hold:
    """A run of frames in which nothing moves."""

    def __init__(self, first: Shot, restore: Restore) -> None:
        self.first, self.restore, self.lock = replace(first), restore, threading.Lock()

    @functools.cached_property
    def change(self) -> Restored | None:
        pixels = self.first.pixels()
        restored = self.restore(self.first, pixels, None)
        blur = restored.blur
        if blur and blur.area_share >= LEAST_AREA and blur.confidence >= LEAST_CONFIDENCE:
            return Restored(cv2.subtract(restored.image, pixels, dtype=cv2.CV_32F), blur)
        return None

    def applied(self, pixels: np.ndarray) -> Restored:
        with self.lock:
            change = self.change
        if not change:
            return Restored(pixels, None)
        image = np.clip(pixels + change.image, 0, np.iinfo(pixels.dtype).max)
        return Restored(image.astype(pixels.dtype), change.blur)


def with_holds(shots: Iterable[Shot], restore: Restore) -> Iterator[Shot]:
    hold = None
    for shot in shots:
        if shot.moving is None or shot.moving.any():
            hold = None
        elif (
            not hold
            or hold.first.size != shot.size
            or changes_between(hold.first, shot).mean() > LEAST_AREA / 10
        ):
            hold = Hold(shot, restore)
        shot.held = hold.applied if hold else None
        yield shot

"""A job that restoration is meant to help with, done on labelled boxes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from clearway.errors import ClearwayError
from clearway.media.tables import Box


@dataclass(frozen=True, slots=True)
class Verdict:
    truth: str
    answer: str
    marks: dict[str, bool]
    """By metric."""


class Task(Protocol):
    boxes: list[Box]
    notes: list[str]
    """What a reader of the results must know."""

    def judge(self, pixels: np.ndarray, box: Box) -> Verdict:
        """`pixels` is what lies inside the box, as HWC uint8 RGB."""


def crop(image: np.ndarray, box: Box) -> np.ndarray:
    """The part of the box that is inside the image."""
    pixels = image[max(box.y, 0) : max(box.y + box.h, 0), max(box.x, 0) : max(box.x + box.w, 0)]
    if not pixels.size:
        raise ClearwayError(f"{box.origin}: the box is outside its {image.shape[1]}×{len(image)} image")
    return pixels

"""A frame as the steps of deblurring a sequence see it, and the frames around it."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np

from clearway.motion import Movement
from clearway.restoring.boxes import Box, boxes_around
from clearway.restoring.restorer import Restored

INSET_PX = 8

Restore = Callable[["Shot", np.ndarray, Movement | None], Restored]
"""Runs the model on a shot's pixels."""
Item = TypeVar("Item")
Window = tuple[list[Item], Item, list[Item]]
"""Those before, one item, and those after. Each side has its nearest first."""


@dataclass(eq=False)
class Shot:
    frame: Any
    """The caller's own."""
    pixels: Callable[[], np.ndarray]
    """Made when needed, since many shots are held at once."""
    luma: np.ndarray
    """HW uint8."""
    is_interlaced: bool = False
    worth: float = 1
    """In a merge. A keyframe has errors of its own, and small ones. A B-frame has those of its neighbours."""
    is_wanted: bool = True
    is_sample: bool = False
    """Merged into the anchors around it."""
    is_anchor: bool = False
    """Restored by the model. The others are painted from the anchors around them."""
    moving: np.ndarray | None = None
    """uint8 like `grey`: 255 where something moves. None if there is no frame to compare with."""
    held: Callable[[np.ndarray], Restored] | None = None
    """What restores its pixels, if nothing moves."""

    @property
    def size(self) -> tuple[int, ...]:
        """Width and height."""
        return self.luma.shape[::-1]

    @functools.cached_property
    def grey(self) -> np.ndarray:
        """At half size. Frames are tracked and compared in this."""
        return halved(self.luma)

    @functools.cached_property
    def boxes(self) -> list[Box]:
        """Around what moves, at half size."""
        return [] if self.moving is None else boxes_around(self.moving, 8)

    @functools.cached_property
    def thumbnail(self) -> np.ndarray:
        return halved(self.grey)

    def inside(self, box: Box) -> tuple[np.ndarray, float]:
        """What moves in a box, away from its outline, where the background shows. And how far away."""
        assert self.moving is not None
        depth = cv2.distanceTransform(np.pad(self.moving[box] // 128, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
        inset_px = min(INSET_PX, depth.max() / 3)
        return (depth > inset_px).view(np.uint8), inset_px

    def full_size(self, plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, self.size)


def halved(plane: np.ndarray) -> np.ndarray:
    """Exactly, so that distances double back: an odd side is first made even."""
    even = cv2.copyMakeBorder(plane, 0, len(plane) % 2, 0, plane.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def windows(items: Iterable[Item], reach: int) -> Iterator[Window[Item]]:
    items = iter(items)
    before: deque[Item] = deque(maxlen=reach)
    ahead = deque(itertools.islice(items, reach))
    while ahead:
        item = ahead.popleft()
        ahead.extend(itertools.islice(items, 1))
        yield list(before), item, list(ahead)
        before.appendleft(item)

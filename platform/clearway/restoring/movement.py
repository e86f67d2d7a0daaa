"""What moves in a video. What stands still cannot be blurred by motion, and is never touched."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
import numpy as np

SHRINK = 4
"""Frames are compared as grey thumbnails this many times smaller, in which noise averages out."""
AROUND = 6
"""Frames looked at each way, since a recorder may repeat each picture to fill its frame rate."""
CHANGED_LEVELS = 5
GAP, REACH = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (13, 5))
"""The smooth parts of a vehicle do not change as it moves, and its blur reaches a little past its edge."""
SQUARE_PX = 16

Item = TypeVar("Item")


def with_movement(
    items: Iterable[Item], thumbnail: Callable[[Item], np.ndarray | None]
) -> Iterator[tuple[Item, np.ndarray | None]]:
    """Each item, with a uint8 map of what moves in its thumbnail. None if there is nothing to compare."""
    absent = [(None, None)] * AROUND
    window: deque = deque(absent, 2 * AROUND + 1)
    for entry in itertools.chain(((item, thumbnail(item)) for item in items), absent):
        window.append(entry)
        if len(window) == window.maxlen:
            item, now = window[AROUND]
            window[AROUND] = None, now  # only its thumbnail is still needed
            others = [small for _, small in window]
            yield item, None if now is None else movement(now, others[:AROUND][::-1], others[AROUND + 1 :])


def movement(now: np.ndarray, *sides: list[np.ndarray | None]) -> np.ndarray | None:
    """What differs both from before and from after. So not a road just uncovered, nor a clock that ticks."""
    changes = [
        [cv2.absdiff(now, other) > CHANGED_LEVELS for other in side if np.shape(other) == now.shape]
        for side in sides
    ]
    if not any(changes):
        return None
    most = max(np.count_nonzero(change) for side in changes for change in side)
    nearest = [
        next((c for c in side if 4 * np.count_nonzero(c) >= most), side[-1]) for side in changes if side
    ]
    changed = 255 * np.logical_and.reduce(nearest).view(np.uint8)
    changed &= cv2.dilate(cv2.medianBlur(changed, 3), REACH)  # specks are noise
    return cv2.blur(cv2.dilate(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, GAP), REACH), (3, 3))


def moving_boxes(moving: np.ndarray) -> list[tuple[slice, slice]]:
    """Rows and columns of rectangles that do not overlap, and cover all that moves in a full-size map."""
    height, width = moving.shape
    rows = np.maximum.reduceat(moving, range(0, height, SQUARE_PX))
    squares = np.maximum.reduceat(rows, range(0, width, SQUARE_PX), axis=1)
    while True:
        boxes = cv2.connectedComponentsWithStats(squares, connectivity=4)[2][1:].tolist()
        if all(w * h == area for _, _, w, h, area in boxes):
            break
        for x, y, w, h, _ in boxes:
            squares[y : y + h, x : x + w] = 1
    return [
        (
            slice(y * SQUARE_PX, min((y + h) * SQUARE_PX, height)),
            slice(x * SQUARE_PX, min((x + w) * SQUARE_PX, width)),
        )
        for x, y, w, h, _ in boxes
    ]

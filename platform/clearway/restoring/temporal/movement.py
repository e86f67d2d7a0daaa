"""What moves in a video. What stands still cannot be blurred by motion, and is never touched."""

import cv2
import numpy as np

from clearway.restoring.temporal.shots import Shot, Window

AROUND = 6
"""Frames looked at each way, since a recorder may repeat each picture to fill its frame rate."""
CHANGED_LEVELS = 5
GAP, NEAR = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (13, 5))
"""The smooth parts of a vehicle do not change as it moves, so gaps up to GAP are filled."""


def with_movement(window: Window[Shot]) -> Shot:
    """Marks what differs both from before and from after: not a road just uncovered, nor a clock."""
    before, shot, after = window
    changes = [
        [changes_between(shot, near) for near in side if near.size == shot.size] for side in (before, after)
    ]
    if any(changes):
        most = max(np.count_nonzero(change) for side in changes for change in side)
        nearest = [
            next((c for c in side if 4 * np.count_nonzero(c) >= most), side[-1]) for side in changes if side
        ]
        changed = 255 * np.logical_and.reduce(nearest).view(np.uint8)
        changed = changed & cv2.dilate(cv2.medianBlur(changed, 3), NEAR)  # specks are noise
        whole = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, GAP)
        shot.moving = cv2.resize(cv2.blur(whole, (3, 3)), shot.grey.shape[::-1])
    return shot


def changes_between(a: Shot, b: Shot) -> np.ndarray:
    """In their thumbnails, where noise has averaged out, and allowing for a change of exposure."""
    gain = np.median((a.thumbnail[::8, ::8] + 8.0) / (b.thumbnail[::8, ::8] + 8.0))
    return (
        cv2.absdiff(a.thumbnail, cv2.convertScaleAbs(b.thumbnail, alpha=gain, beta=8 * (gain - 1)))
        > CHANGED_LEVELS
    )

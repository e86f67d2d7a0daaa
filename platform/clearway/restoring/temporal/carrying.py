"""Paints a frame from the restored anchors around it, wherever their sources match its own.

Averaging several anchors also averages out their noise, their compression and their errors.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from clearway.restoring.boxes import Box, boxes_around
from clearway.restoring.restorer import Restored
from clearway.restoring.temporal.shots import Shot, halved
from clearway.restoring.temporal.tracking import Link

MATCH_LEVELS = 6
"""Sources that differ locally by this much count for half, and by twice as much for almost nothing."""
LEAST_WEIGHT = 0.1
MARGIN_PX = 40
"""How far past its outermost points a surface may go on, at half size."""
LEAST_COVERED = 0.25
"""Of a box's detail. With less, the box is restored in its own frame."""


@dataclass
class Anchor:
    shot: Shot
    restored: Restored
    changed: np.ndarray
    """uint8 at half size: 255 where restoring changed anything. What was sharp is not carried."""
    links: dict[Shot, list[Link]]

    @classmethod
    def of(
        cls, shot: Shot, pixels: np.ndarray, restored: Restored, links: dict[Shot, list[Link]]
    ) -> "Anchor":
        difference = cv2.absdiff(pixels, restored.image)
        changed = 255 * np.logical_or.reduce([plane > 0 for plane in cv2.split(difference)]).view(np.uint8)
        return cls(
            shot,
            restored,
            cv2.morphologyEx(halved(changed), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)),
            links,
        )


def carried(
    shot: Shot, start: Restored, own_weight: float, anchors: list[Anchor]
) -> tuple[Restored, np.ndarray]:
    """The mean of `start` and the anchors, and the part of the shot's map of movement that they missed."""
    assert shot.moving is not None
    result = Restored(start.image.copy(), start.blur)
    links = [(anchor, link) for anchor in anchors for link in anchor.links.get(shot, ())]
    missed = np.zeros_like(shot.moving)
    for box in boxes_around(shot.moving, 8):
        whole = doubled(box)
        mean = result.image[whole].astype(np.float32)
        moving = shot.moving[box] / np.float32(255)
        painted, matched = np.zeros_like(moving), np.zeros_like(moving)
        total = np.full(mean.shape[:2], own_weight, np.float32)
        for anchor, link in links:
            if not (area := reached(link, box)):
                continue
            within = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(area, box, strict=True))
            weight = likeness(anchor.shot, link, shot, area) * moving[within]
            matched[within] += weight
            weight *= warped(anchor.changed, link.matrix, area) / np.float32(255)
            if weight.max() > LEAST_WEIGHT:
                blend(mean[doubled(within)], total[doubled(within)], anchor, link, area, weight)
                painted[within] += weight
                result.blur = result.blur or anchor.restored.blur
        detail = np.abs(cv2.Laplacian(shot.grey[box], cv2.CV_32F)) * moving
        if (detail * matched.clip(0, 1)).sum() < LEAST_COVERED * detail.sum():
            missed[box] = shot.moving[box]
        if painted.any():
            result.image[whole] = np.rint(mean, out=mean)
    return result, missed


def reached(link: Link, box: Box) -> Box | None:
    """The part of a box that a surface may cover, if the surface is in it."""
    starts, stops = np.array([(span.start, span.stop) for span in box]).T
    points = link.points[:, ::-1]
    points = points[((points >= starts) & (points < stops)).all(1)]
    if not len(points):
        return None
    first, last = np.maximum(points.min(0) - MARGIN_PX, starts), np.minimum(points.max(0) + MARGIN_PX, stops)
    return slice(int(first[0]), int(last[0])), slice(int(first[1]), int(last[1]))


def likeness(anchor: Shot, link: Link, shot: Shot, area: Box) -> np.ndarray:
    """1 where the anchor's source, moved along the link, is what the shot shows, falling to 0."""
    difference = cv2.subtract(warped(anchor.grey, link.matrix, area), shot.grey[area], dtype=cv2.CV_32F)
    error = cv2.blur(np.square(difference / np.float32(MATCH_LEVELS)), (7, 7))
    return 1 / (1 + np.square(error))


def blend(
    mean: np.ndarray, total: np.ndarray, anchor: Anchor, link: Link, area: Box, weight: np.ndarray
) -> None:
    """Adds the anchor's restored pixels to a running mean."""
    linear, shift = link.matrix[:, :2], link.matrix[:, 2]
    matrix = np.column_stack([linear, 2 * shift + (1 - linear.sum(1)) / 2])  # pixel centres, at full size
    kept = np.s_[: len(mean), : mean.shape[1]]  # an odd side has half a pixel less
    moved = warped(anchor.restored.image, matrix, doubled(area), cv2.INTER_CUBIC)[kept].astype(np.float32)
    weight = cv2.resize(weight, None, fx=2, fy=2)[kept]
    mean[:] = cv2.blendLinear(mean, moved, total, weight)
    total += weight


def warped(plane: np.ndarray, matrix: np.ndarray, area: Box, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    rows, columns = area
    size = columns.stop - columns.start, rows.stop - rows.start
    return cv2.warpAffine(plane, matrix - [[0, 0, columns.start], [0, 0, rows.start]], size, flags=method)


def doubled(box: tuple[slice, ...]) -> Box:
    rows, columns = (slice(2 * span.start, 2 * span.stop) for span in box)
    return rows, columns

"""Averages other frames' pictures into one frame's, wherever their sources, moved along a link, match it."""

from dataclasses import dataclass

import cv2
import numpy as np

from clearway.restoring.boxes import Box
from clearway.restoring.temporal.shots import Shot
from clearway.restoring.temporal.tracking import Link

LEAST_WEIGHT = 0.1
MARGIN_PX = 40
"""How far past its outermost points a surface may go on, at half size."""


@dataclass
class Layer:
    """A picture of another shot, and the link from there to here."""

    shot: Shot
    link: Link
    picture: np.ndarray
    match_levels: float
    """Sources that differ locally by this much count for half, and by twice as much for almost nothing."""
    weight: float = 1
    usable: np.ndarray | None = None
    """uint8 at half size: 255 where the picture is to be used."""


def blended(
    shot: Shot, own: np.ndarray, own_weight: float, layers: list[Layer]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean where the shot moves, and at half size, how many layers matched."""
    assert shot.moving is not None
    result, matched = own.copy(), np.zeros(shot.moving.shape, np.float32)
    for box in shot.boxes:
        mean, is_changed = result[doubled(box)].astype(np.float32), False
        moving, total = shot.moving[box] / np.float32(255), np.full(mean.shape[:2], own_weight, np.float32)
        for layer in layers:
            if not (area := reached(layer.link, box)):
                continue
            within = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(area, box, strict=True))
            weight = likeness(layer, shot, area) * moving[within]
            matched[area] += weight
            if layer.usable is not None:
                weight *= warped(layer.usable, layer.link.matrix, area) / np.float32(255)
            if weight.max() > LEAST_WEIGHT:
                add(mean[doubled(within)], total[doubled(within)], layer, area, layer.weight * weight)
                is_changed = True
        if is_changed:
            result[doubled(box)] = np.rint(mean, out=mean)
    return result, matched


def reached(link: Link, box: Box) -> Box | None:
    """The part of a box that a surface may cover, if the surface is in it."""
    starts, stops = np.array([(span.start, span.stop) for span in box]).T
    points = link.points[:, ::-1]
    points = points[((points >= starts) & (points < stops)).all(1)]
    if not len(points):
        return None
    first, last = np.maximum(points.min(0) - MARGIN_PX, starts), np.minimum(points.max(0) + MARGIN_PX, stops)
    return slice(int(first[0]), int(last[0])), slice(int(first[1]), int(last[1]))


def likeness(layer: Layer, shot: Shot, area: Box) -> np.ndarray:
    """1 where the layer's source, moved along its link, is what the shot shows, falling to 0."""
    moved = warped(layer.shot.grey, layer.link.matrix, area)
    difference = cv2.subtract(moved, shot.grey[area], dtype=cv2.CV_32F)
    error = cv2.blur(np.square(difference / np.float32(layer.match_levels)), (7, 7))
    return 1 / (1 + np.square(error))


def add(mean: np.ndarray, total: np.ndarray, layer: Layer, area: Box, weight: np.ndarray) -> None:
    """To a running mean."""
    linear, shift = layer.link.matrix[:, :2], layer.link.matrix[:, 2]
    matrix = np.column_stack([linear, 2 * shift + (1 - linear.sum(1)) / 2])  # pixel centres, at full size
    kept = np.s_[: len(mean), : mean.shape[1]]  # an odd side has half a pixel less
    moved = warped(layer.picture, matrix, doubled(area), cv2.INTER_CUBIC)[kept].astype(np.float32)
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

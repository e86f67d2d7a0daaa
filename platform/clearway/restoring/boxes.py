"""Rectangles around the marked parts of a map."""

import cv2
import numpy as np

Box = tuple[slice, slice]
"""Rows and columns."""


def boxes_around(marked: np.ndarray, step_px: int) -> list[Box]:
    """They cover all of an HW uint8 map that is not zero, on a grid of `step_px`, and do not overlap."""
    height, width = marked.shape
    corners = cv2.dilate(marked, np.ones((step_px, step_px), np.uint8), anchor=(0, 0))[::step_px, ::step_px]
    squares = np.ascontiguousarray(corners)
    while True:
        boxes = cv2.connectedComponentsWithStats(squares, connectivity=4)[2][1:].tolist()
        if all(w * h == area for _, _, w, h, area in boxes):
            break
        for x, y, w, h, _ in boxes:
            squares[y : y + h, x : x + w] = 1
    return [
        (
            slice(y * step_px, min((y + h) * step_px, height)),
            slice(x * step_px, min((x + w) * step_px, width)),
        )
        for x, y, w, h, _ in boxes
    ]

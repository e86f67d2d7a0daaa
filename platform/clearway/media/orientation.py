"""The eight ways to store an image, numbered as EXIF numbers them. All results are views."""

import numpy as np

# Whether to swap the axes, and then the step along rows and along columns.
TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    swap, down, across = TURNS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[::down, ::across]


def as_stored(image: np.ndarray, orientation: int) -> np.ndarray:
    swap, down, across = TURNS[orientation]
    return image[::down, ::across].swapaxes(0, 1) if swap else image[::down, ::across]


def of_display_matrix(matrix: list[int] | None) -> int:
    """The nearest orientation to a video's 3 × 3 display matrix."""
    a, b, _, c, d, *_ = matrix or (1, 0, 0, 0, 1)
    swap = abs(b) > abs(a)
    down, across = (-1 if value < 0 else 1 for value in ((b, c) if swap else (d, a)))
    return next(number for number, turn in TURNS.items() if turn == (swap, down, across))

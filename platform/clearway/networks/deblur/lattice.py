"""Overlapping tiles over an image, STEP_PX apart. Tile (0, 0) is centred on the pixel (STEP_PX, STEP_PX)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.spectra import TILE_PX

STEP_PX = 32
BORDER_PX = TILE_PX // 2 - STEP_PX
"""The padding that a plane needs for its outer tiles."""
RIM_PX = 16
"""The edge of a tile, where the inversion rings and is not used."""
TILES_AT_ONCE = 16
"""Few enough for their spectra to stay in a CPU's cache."""

Places = tuple[Tensor, ...]
"""Rows and columns."""
Box = tuple[int, int, int, int]
"""Top, left, bottom and right."""


def tiles_of(plane: Tensor, shrink: int = 1) -> Tensor:
    """A view of a padded 1CHW plane as rows × columns × C tiles."""
    size, step = TILE_PX // shrink, STEP_PX // shrink
    return plane[0].unfold(1, size, step).unfold(2, size, step).permute(1, 2, 0, 3, 4)


def trim(image: Tensor, margin: int) -> Tensor:
    return image[..., margin:-margin, margin:-margin]


def extent(image: Tensor) -> Tensor:
    """N1HW: 1 on the picture, and 0 on the repeats of its outer rows and columns that pad it."""

    def along(plane: Tensor) -> Tensor:
        steps = (plane[:, 1:] - plane[:, :-1]).abs_().amax(2) > 0
        begun, unfinished = F.pad(steps, (0, 1)).cumsum(1) > 0, F.pad(steps, (1, 0)).flip(1).cumsum(1) > 0
        return (begun & unfinished.flip(1)).to(plane.dtype)

    plane = image[:, image.shape[1] // 2]
    return along(plane)[:, None, :, None] * along(plane.mT)[:, None, None]


def square_means(plane: Tensor) -> Tensor:
    return plane.unflatten(2, (-1, STEP_PX)).mean(3).unflatten(3, (-1, STEP_PX)).mean(4)


def contrast_of(y: Tensor) -> Tensor:
    """The standard deviation of the middle of each tile."""
    inner = trim(y, BORDER_PX)
    mean, squares = (F.avg_pool2d(square_means(plane), 2, 1)[0, 0] for plane in (inner, inner.square()))
    return (squares - mean**2).clamp_(min=0).sqrt_()


def alternate(like: Tensor, first: int = 0) -> Tensor:
    """The tiles of every other row and column, which are enough to cover a picture."""
    chosen = torch.zeros_like(like, dtype=torch.bool)
    chosen[first::2, first::2] = True
    return chosen


def batches(chosen: Tensor) -> Iterator[Places]:
    """Of equal size, and if there are several, an even number, so that two cores finish together."""
    places, most = chosen.nonzero(), 1024 if chosen.is_cuda else TILES_AT_ONCE
    count = 2 * math.ceil(len(places) / (2 * most)) if len(places) > most else 1
    if len(places):
        yield from (tuple(some.T) for some in places.tensor_split(count))


def neighbourhood_sum(values: Tensor) -> Tensor:
    """Over each tile and the eight around it, for rows × columns × anything."""
    padded = F.pad(values, (0, 0, 1, 1, 1, 1))
    down = padded[:-2] + padded[1:-1] + padded[2:]
    return down[:, :-2] + down[:, 1:-1] + down[:, 2:]


def grown(chosen: Tensor) -> Tensor:
    return neighbourhood_sum(chosen[..., None].float())[..., 0] > 0


def boxes(wanted: np.ndarray, top: int = 0, left: int = 0) -> list[Box]:
    """Rectangles that cover the true cells of a grid, cut wherever that saves more than it overlaps."""
    rows, columns = np.flatnonzero(wanted.any(1)), np.flatnonzero(wanted.any(0))
    wanted = wanted[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    top, left, (height, width) = top + int(rows[0]), left + int(columns[0]), wanted.shape
    down, across = (costs_up_to(grid)[:-1] + costs_up_to(grid[::-1])[-2::-1] for grid in (wanted, wanted.T))
    cheapest = min(down.min(initial=np.inf), across.min(initial=np.inf))
    if cheapest >= cost(height, width):
        return [(top, left, top + height, left + width)]
    if cheapest in down:
        cut = int(down.argmin()) + 1
        return boxes(wanted[:cut], top, left) + boxes(wanted[cut:], top + cut, left)
    cut = int(across.argmin()) + 1
    return boxes(wanted[:, :cut], top, left) + boxes(wanted[:, cut:], top, left + cut)


def costs_up_to(wanted: np.ndarray) -> np.ndarray:
    """For each row, the cost of one rectangle around the true cells in it and above it."""
    seen = np.logical_or.accumulate(wanted)
    height = np.maximum.accumulate(wanted.any(1) * np.arange(1, len(wanted) + 1))
    return cost(height, wanted.shape[1] - seen.argmax(1) - seen[:, ::-1].argmax(1))


def cost(height: Any, width: Any) -> Any:
    """In squares. Each run of a network also has a fixed cost."""
    return (height + 0.5) * (width + 0.5) + 30


def continues(wanted: np.ndarray, box: Box) -> list[bool]:
    """On which of its sides a box borders more true cells."""
    (top, left, bottom, right), padded = box, np.pad(wanted, 1)
    rows, columns = slice(top + 1, bottom + 1), slice(left + 1, right + 1)
    sides = (padded[top, columns], padded[rows, left], padded[bottom + 1, columns], padded[rows, right + 1])
    return [bool(side.any()) for side in sides]

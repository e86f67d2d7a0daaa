"""Motions, and the blur kernels that they make."""

import math
from dataclasses import dataclass, field

import numpy as np

GAMMA = 2.2
"""Stored values, raised to this power, are proportional to light, which is what motion averages."""


@dataclass(frozen=True)
class Motion:
    """A straight motion during the exposure. The angle runs anticlockwise from the horizontal."""

    length_px: float
    angle_deg: float

    @property
    def vector(self) -> tuple[float, float]:
        """(dx, dy) in pixels, with y pointing down."""
        angle = math.radians(self.angle_deg)
        return self.length_px * math.cos(angle), -self.length_px * math.sin(angle)


@dataclass(frozen=True)
class Blur(Motion):
    """The main motion found in an image, the belief in it, and the share of the image that is blurred."""

    confidence: float
    area_share: float


@dataclass(frozen=True)
class Movement:
    """What the frames around say of one frame of a video."""

    mask: np.ndarray
    """HW uint8: 255 where something moves, and 0 where a deblurrer is to leave the picture alone."""
    tracks: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """N × (x, y, dx, dy): points that were followed, and how far each moves from one frame to the next."""

    def within(self, rows: slice, columns: slice) -> "Movement":
        mask, tracks = self.mask[rows, columns], self.tracks - (columns.start, rows.start, 0, 0)
        return Movement(mask, tracks[((tracks[:, :2] >= 0) & (tracks[:, :2] < mask.shape[::-1])).all(1)])


def path_kernel(path: np.ndarray, radius: int | None = None) -> np.ndarray:
    """The blur of a point that spends equal time at each (x, y) of `path`, centred on its mean.

    With a `radius`, it may be a stack of paths.
    """
    path = path - path.mean(-2, keepdims=True)
    rx, ry = (radius, radius) if radius else np.abs(path).max(0).astype(int) + 1
    columns = (1 - np.abs(path[..., :1] - np.arange(-rx, rx + 1, dtype=path.dtype))).clip(0)
    rows = (1 - np.abs(path[..., 1:] - np.arange(-ry, ry + 1, dtype=path.dtype))).clip(0)
    return (rows.swapaxes(-1, -2) @ columns / path.shape[-2]).astype(np.float32)


def arc(dx: float, dy: float, bend_rad: float = 0.0) -> np.ndarray:
    """Points along a path as long as (dx, dy), heading that way, that turns steadily by `bend_rad`."""
    count = 100
    heading = math.atan2(dy, dx) + bend_rad * np.linspace(-0.5, 0.5, count)
    return np.cumsum(np.stack([np.cos(heading), np.sin(heading)], 1), 0) * math.hypot(dx, dy) / count


def fspecial_motion(length_px: float, angle_deg: float) -> np.ndarray:
    """MATLAB's `fspecial('motion')`: a pixel's weight is 1 less its distance from a line segment."""
    half, angle = (max(length_px, 1) - 1) / 2, math.radians(angle_deg % 180)
    cos, sin = math.cos(angle), math.sin(angle)
    slack = max(length_px, 1) * np.finfo(float).eps
    rx, ry = int(half * abs(cos) + 1 - slack), int(half * sin + 1 - slack)
    up, x = np.mgrid[ry : -ry - 1 : -1, -rx : rx + 1]
    across = np.abs(up * cos - x * sin)
    # MATLAB counts a pixel as past the end by its distance from the centre, not along the line.
    past = np.where(np.hypot(x, up) >= half, half - np.abs(x * cos + up * sin), 0)
    weights = (1 - np.hypot(across, past)).clip(0)
    return weights / weights.sum()

"""Sums up a grid of motions as the one that a person would name."""

import math

from torch import Tensor

from clearway.motion import Blur
from clearway.networks.deblur.spectra import motion_distance


def main_blur(cells: Tensor, cells_in_picture: float) -> Blur | None:
    """The motion that most of N × (dx, dy, confidence) agree on, or None if none of them moves."""
    moving = cells[cells[:, :2].any(1)]
    if not len(moving):
        return None
    motions, confidence = moving[:, :2], moving[:, 2]
    candidates = motions.unique(dim=0)
    agree = motion_distance(candidates, motions) < 1.5
    best = ((agree + (candidates[:, None] == motions).all(2) * 0.5) @ confidence).argmax()
    dx, dy = candidates[best].tolist()
    return Blur(
        length_px=round(math.hypot(dx, dy), 1),
        angle_deg=round(math.degrees(math.atan2(-dy, dx)) % 180, 1),
        confidence=round(confidence[agree[best]].mean().item(), 2),
        area_share=round(min(len(moving) / cells_in_picture, 1), 3),
    )

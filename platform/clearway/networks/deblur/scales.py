"""Long blur is short blur in a smaller picture. Chooses the size at which each part is restored."""

import math

import torch
from torch import Tensor

from clearway.errors import ClearwayError
from clearway.motion import Motion
from clearway.networks.contract import Hints
from clearway.networks.deblur.colour import halved, luma
from clearway.networks.deblur.estimator import Estimator, edges_of
from clearway.networks.deblur.lattice import alternate, grown, tiles_of
from clearway.networks.deblur.poll import Poll
from clearway.networks.deblur.shutter import LONGEST_SHUTTER, tracked_belief
from clearway.networks.deblur.spectra import REACH_PX, belief_around
from clearway.networks.deblur.survey import SHORTEST_PX, survey
from clearway.networks.deblur.view import View

SHRINKS = (1, 2, 3)
MOST_BETWEEN = (0, 30, 80)
"""When fast, when thorough with a frame of video, and when thorough with a still."""
OVERLAP = 0.85
"""A coarser view looks for motion from this share of the finer one's reach."""
CONVINCING = 0.8
"""The confidence that it needs to take over."""
SLIGHT_PX = (3.3, 5.5)
"""Many a sharp photograph has this much motion, so it is undone only in part."""
LEAST_TRACKED_PX, LEAST_UNTRACKED_PX = 20, 56
"""The side of the smallest moving thing whose blur can be told."""
SOFT = 0.19
"""Photographs keep about 0.6 of their edges' energy from one octave to the next, and 0.3 after motion."""


def chosen_views(estimator: Estimator, image: Tensor, hints: Hints) -> list[View]:
    """Fine to coarse. A coarser view takes over only where the finer ones cannot explain the blur.

    An enlarged picture is as well seen at a half as at a third, so there the two are averaged.
    """
    if not could_show(hints, 1, SHORTEST_PX):
        return []
    y = luma(image)
    if hints.motion:
        return given_views(image, y, hints.motion)
    views: list[View] = []
    enlarged = is_enlarged(y)
    for shrink in SHRINKS[enlarged:]:
        finer = [] if enlarged else views
        shortest_px = OVERLAP * REACH_PX * finer[-1].shrink / shrink if finer else SHORTEST_PX
        if not could_show(hints, shrink, shortest_px):
            break
        view = View(image, y, shrink)
        wanted = view.unexplained(finer)
        if not wanted.any():
            break
        poll = Poll(estimator, view.y, view.heed(hints.moving), wanted)
        if hints.tracks is not None:
            view.believe(tracked_belief(poll, hints.tracks / shrink, shortest_px))
        else:
            view.believe(survey(poll, MOST_BETWEEN[hints.thorough + hints.is_single_chance], shortest_px))
        if finer and view.belief.any():
            view.believe(view.belief * grown(grown(view.found[..., 2] > CONVINCING))[..., None])
        views.append(view)
    views = [view for view in views if view.belief.any()]
    for view in views:
        view.strength = ((view.lengths_px - SLIGHT_PX[0]) / (SLIGHT_PX[1] - SLIGHT_PX[0])).clamp(0, 1)
    if enlarged and len(views) == 2:
        half, third = (view.found[..., 2].max().item() ** 4 for view in views)
        views[1].share = third / (half + third)
    return views


def could_show(hints: Hints, shrink: int, shortest_px: float) -> bool:
    """Whether what moves in a frame of video is large enough, and fast enough, to be seen at this size."""
    if hints.moving is None:
        return True
    side_px = math.sqrt(hints.moving.sum().item()) / shrink
    if hints.tracks is None:
        return side_px > LEAST_UNTRACKED_PX
    fastest_px = hints.tracks[:, 2:].norm(dim=1).max().item() / shrink
    return side_px > LEAST_TRACKED_PX and fastest_px * LONGEST_SHUTTER > shortest_px


def given_views(image: Tensor, y: Tensor, motion: Motion) -> list[View]:
    if not 0 <= motion.length_px <= REACH_PX * SHRINKS[-1]:
        raise ClearwayError(
            f"This model undoes motion of up to {REACH_PX * SHRINKS[-1]} px, not {motion.length_px:g}"
        )
    if motion.length_px < 1:
        return []
    view = View(image, y, max(math.ceil(motion.length_px / REACH_PX), 1 + is_enlarged(y)))
    view.strength = y.new_ones(tiles_of(view.y).shape[:2])
    chosen = torch.ones_like(view.strength)
    if chosen.numel() > MOST_BETWEEN[-1]:
        chosen *= alternate(chosen) | alternate(chosen, first=1)
    view.believe(chosen[..., None] * belief_around(y.new_tensor([motion.vector]) / view.shrink))
    return [view]


def is_enlarged(y: Tensor) -> bool:
    """Whether the picture is so soft in every direction that halving it loses nothing."""
    half = halved(y)
    fine, coarse = (edges_of(plane).square_().mean() for plane in (half, halved(half)))
    return bool(fine < SOFT * coarse)

"""Long blur is short blur in a smaller picture. Chooses the size at which each part is restored."""

import functools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.errors import ClearwayError
from clearway.motion import Motion
from clearway.networks.contract import Hints
from clearway.networks.deblur.colour import chroma, halved, luma
from clearway.networks.deblur.estimator import Estimator, edges_of
from clearway.networks.deblur.lattice import BORDER_PX, STEP_PX, extent, grown, tiles_of
from clearway.networks.deblur.poll import Poll
from clearway.networks.deblur.shutter import LONGEST_SHUTTER, tracked_belief
from clearway.networks.deblur.spectra import REACH_PX, belief_around, likeliest
from clearway.networks.deblur.survey import SHORTEST_PX, survey

SHRINKS = (1, 2, 3)
CELL_PX = 2 * STEP_PX
MOST_BETWEEN = (0, 30, 80)
"""When fast, when thorough with a frame of video, and when thorough with a still."""
OVERLAP = 0.85
"""A coarser view looks for motion from this share of the finer one's reach."""
EXPLAINED, CONVINCING = 0.8, 0.8
SLIGHT_PX = (3.3, 5.5)
"""Many a sharp photograph has this much motion, so it is undone only in part."""
SOFT = 0.19
"""Photographs keep about 0.6 of their edges' energy from one octave to the next, and 0.3 after motion."""


class View:
    """A picture reduced by `shrink`, as padded planes, and a belief about each of its tiles."""

    belief: Tensor
    strength: Tensor
    """How much of each tile's change to keep."""
    share = 1.0
    """Of the result, where finer views have one too."""

    def __init__(self, image: Tensor, full_y: Tensor, shrink: int) -> None:
        self.image, self.shrink = image, shrink
        self.y = self.padded(self.reduced(full_y))

    @functools.cached_property
    def c(self) -> Tensor:
        return self.padded(chroma(self.reduced(self.image)), 2)

    @functools.cached_property
    def known(self) -> Tensor:
        return extent(self.y)

    def heed(self, moving: Tensor | None) -> Tensor:
        return self.known if moving is None else self.known * self.padded(self.reduced(moving))

    def with_still_parts_softened(self, moving: Tensor) -> Tensor:
        """Luma for the inverter. Inverted, a sharp background would ring far into the vehicle."""
        small = F.avg_pool2d(halved(halved(halved(self.y))), 3, 1, 1, count_include_pad=False)
        soft = F.interpolate(small, scale_factor=8, mode="bilinear")
        return soft.lerp_(self.y, self.padded(self.reduced(moving)))

    def reduced(self, planes: Tensor) -> Tensor:
        if self.shrink == 1:
            return planes
        small = halved(planes) if self.shrink == 2 else F.avg_pool2d(planes, self.shrink, ceil_mode=True)
        return F.pad(small, (0, -small.shape[3] % CELL_PX, 0, -small.shape[2] % CELL_PX), mode="replicate")

    def padded(self, planes: Tensor, shrink: int = 1) -> Tensor:
        return F.pad(planes, (BORDER_PX // shrink,) * 4, mode="replicate")

    def enlarged(self, planes: Tensor) -> Tensor:
        if self.shrink == 1:
            return planes
        height, width = self.image.shape[2:]
        planes = planes[..., : math.ceil(height / self.shrink), : math.ceil(width / self.shrink)]
        return F.interpolate(planes, scale_factor=self.shrink, mode="bicubic")[..., :height, :width]

    def unexplained(self, finer: list["View"]) -> Tensor:
        """Which of its tiles are centred where no finer view is sure of a motion."""
        open_ = torch.ones(tiles_of(self.y).shape[:2], dtype=torch.bool, device=self.y.device)
        for view in finer:
            found = view.found
            sure = (found[..., 2] > EXPLAINED) & (found[..., :2].norm(dim=2) > 2 * SHORTEST_PX * view.shrink)
            rows, columns = (
                ((torch.arange(count) + 1) * self.shrink // view.shrink - 1).clamp_(max=most - 1)
                for count, most in zip(open_.shape, sure.shape, strict=True)
            )
            open_ &= ~grown(sure)[rows][:, columns]
        return open_

    @property
    def found(self) -> Tensor:
        """Rows × columns × (dx, dy, confidence), in the picture's own pixels."""
        moving = self.belief.sum(2) > 0
        found, (motions, confidence) = self.y.new_zeros(*moving.shape, 3), likeliest(self.belief[moving])
        found[moving] = torch.cat([self.shrink * motions, confidence[:, None]], 1)
        return found


def chosen_views(estimator: Estimator, image: Tensor, hints: Hints) -> list[View]:
    """Fine to coarse. A coarser view takes over only where the finer ones cannot explain the blur.

    An enlarged picture is as well seen at a half as at a third, so there the two are averaged.
    """
    y = luma(image)
    if hints.motion:
        return given_views(image, y, hints.motion)
    views: list[View] = []
    enlarged = is_enlarged(y)
    for shrink in SHRINKS[enlarged:]:
        finer = [] if enlarged else views
        shortest_px = OVERLAP * REACH_PX * finer[-1].shrink / shrink if finer else SHORTEST_PX
        if (
            hints.tracks is not None
            and hints.tracks[:, 2:].norm(dim=1).max() * LONGEST_SHUTTER < shortest_px * shrink
        ):
            break
        view = View(image, y, shrink)
        wanted = view.unexplained(finer)
        if not wanted.any():
            break
        poll = Poll(estimator, view.y, view.heed(hints.moving), wanted)
        if hints.tracks is not None:
            view.belief = tracked_belief(poll, hints.tracks / shrink, shortest_px)
        else:
            view.belief = survey(poll, MOST_BETWEEN[hints.thorough + hints.is_single_chance], shortest_px)
        if finer and view.belief.any():
            view.belief *= grown(grown(view.found[..., 2] > CONVINCING))[..., None]
        views.append(view)
    views = [view for view in views if view.belief.any()]
    for view in views:
        lengths_px = view.found[..., :2].norm(dim=2) / view.shrink
        view.strength = ((lengths_px - SLIGHT_PX[0]) / (SLIGHT_PX[1] - SLIGHT_PX[0])).clamp(0, 1)
    if enlarged and len(views) == 2:
        half, third = (view.found[..., 2].max().item() ** 4 for view in views)
        views[1].share = third / (half + third)
    return views


def given_views(image: Tensor, y: Tensor, motion: Motion) -> list[View]:
    if not 0 <= motion.length_px <= REACH_PX * SHRINKS[-1]:
        raise ClearwayError(
            f"This model undoes motion of up to {REACH_PX * SHRINKS[-1]} px, not {motion.length_px:g}"
        )
    if motion.length_px < 1:
        return []
    view = View(image, y, max(math.ceil(motion.length_px / REACH_PX), 1 + is_enlarged(y)))
    belief = belief_around(y.new_tensor([motion.vector]) / view.shrink)
    view.belief = belief.expand(*tiles_of(view.y).shape[:2], -1)
    view.strength = torch.ones_like(view.belief[..., 0])
    return [view]


def is_enlarged(y: Tensor) -> bool:
    """Whether the picture is so soft in every direction that halving it loses nothing."""
    half = halved(y)
    fine, coarse = (edges_of(plane).square_().mean() for plane in (half, halved(half)))
    return bool(fine < SOFT * coarse)


def cells_of(views: list[View], image: Tensor) -> Tensor:
    """What was found in each square of CELL_PX."""
    cells = image.new_zeros(image.shape[2] // CELL_PX, image.shape[3] // CELL_PX, 3)
    for view in views:
        found = view.found[::2, ::2].repeat_interleave(view.shrink, 0).repeat_interleave(view.shrink, 1)
        found = found[: len(cells), : cells.shape[1]]
        cells = torch.where(found[..., 2:] > 0, found, cells)
    return cells

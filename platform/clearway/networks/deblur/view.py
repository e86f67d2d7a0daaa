"""A picture at one of the sizes at which it may be restored."""

import functools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.colour import chroma, halved
from clearway.networks.deblur.lattice import BORDER_PX, STEP_PX, extent, grown, tiles_of
from clearway.networks.deblur.spectra import likeliest

CELL_PX = 2 * STEP_PX
EXPLAINED, EXPLAINED_PX = 0.8, 7
"""The confidence and the length past which a motion is taken as found. Longer blur can pass for shorter."""


class View:
    """A picture reduced by `shrink`, as padded planes, and a belief about each of its tiles."""

    belief: Tensor
    found: Tensor
    """Rows × columns × (dx, dy, confidence), in the picture's own pixels."""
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

    @property
    def lengths_px(self) -> Tensor:
        """In its own pixels."""
        return self.found[..., :2].norm(dim=2) / self.shrink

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

    def enlarged(self, planes: Tensor, mode: str) -> Tensor:
        if self.shrink == 1:
            return planes
        height, width = self.image.shape[2:]
        planes = planes[..., : math.ceil(height / self.shrink), : math.ceil(width / self.shrink)]
        return F.interpolate(planes, scale_factor=self.shrink, mode=mode)[..., :height, :width]

    def unexplained(self, finer: list["View"]) -> Tensor:
        """Which of its tiles are centred where no finer view is sure of a motion."""
        doubtful = torch.ones(tiles_of(self.y).shape[:2], dtype=torch.bool, device=self.y.device)
        for view in finer:
            sure = (view.found[..., 2] > EXPLAINED) & (view.lengths_px > EXPLAINED_PX)
            rows, columns = (
                ((torch.arange(count) + 1) * self.shrink // view.shrink - 1).clamp_(max=most - 1)
                for count, most in zip(doubtful.shape, sure.shape, strict=True)
            )
            doubtful &= ~grown(sure)[rows][:, columns]
        return doubtful

    def believe(self, belief: Tensor) -> None:
        moving = belief.sum(2) > 0
        motions, confidence = likeliest(belief[moving])
        self.belief, self.found = belief, belief.new_zeros(*moving.shape, 3)
        self.found[moving] = torch.cat([self.shrink * motions, confidence[:, None]], 1)


def cells_of(views: list[View], image: Tensor) -> Tensor:
    """What was found in each square of CELL_PX."""
    cells = image.new_zeros(image.shape[2] // CELL_PX, image.shape[3] // CELL_PX, 3)
    for view in views:
        found = view.found[::2, ::2].repeat_interleave(view.shrink, 0).repeat_interleave(view.shrink, 1)
        found = found[: len(cells), : cells.shape[1]]
        cells = torch.where(found[..., 2:] > 0, found, cells)
    return cells

"""Runs the inverter and a refiner over those parts of a picture that move."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur import lattice
from clearway.networks.deblur.lattice import BORDER_PX, RIM_PX, STEP_PX, Places, tiles_of
from clearway.networks.deblur.refiner import Refiner
from clearway.networks.deblur.spectra import TILE_PX, square

WINDOW = square(torch.hann_window(TILE_PX - 2 * RIM_PX + 2, False)[1:-1])


class Passes:
    """For one picture. Planes are 1CHW and padded by BORDER_PX, at full or at half size."""

    def __init__(self, y: Tensor, moving: Tensor) -> None:
        """`moving` says which tiles. Each answers for the four squares of STEP_PX around its centre."""
        self.squares = squares_of(moving)
        self.batches = list(lattice.batches(moving))
        window = WINDOW.to(y.device)
        self.windows = {1: window, 2: (window[::2, ::2] + window[1::2, 1::2]) / 2}
        ones = [y.new_ones(()).expand(len(at[0]), 1, TILE_PX, TILE_PX) for at in self.batches]
        total = self.summed(torch.full_like(y, 1e-6), ones)
        self.shares = {1: total.reciprocal(), 2: 2 / (total[..., ::2, ::2] + total[..., 1::2, 1::2])}

    def summed(self, plane: Tensor, batches: Iterable[Tensor], shrink: int = 1) -> Tensor:
        sums = lattice.trim(tiles_of(plane, shrink), RIM_PX // shrink)
        for at, tiles in zip(self.batches, batches, strict=True):
            for row, column, tile in zip(*places(at), lattice.trim(tiles, RIM_PX // shrink), strict=True):
                sums[row, column].addcmul_(tile, self.windows[shrink])
        return plane

    def blended(self, batches: Sequence[Tensor]) -> Tensor:
        """One plane from the overlapping tiles of each batch."""
        channels, shrink = batches[0].shape[1], TILE_PX // batches[0].shape[2]
        share = self.shares[shrink]
        return self.summed(share.new_zeros(1, channels, *share.shape[2:]), batches, shrink).mul_(share)

    def refined(
        self, refiner: Refiner, y: Tensor, c: Tensor, y_fix: Tensor, c_fix: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The refiner's changes to luma and to chroma."""
        dy, dc, wanted = torch.zeros_like(y), torch.zeros_like(c), self.squares[0, 0].bool().cpu().numpy()
        for box in lattice.boxes(wanted):
            kept = BORDER_PX + STEP_PX * np.reshape(box, (2, 2))
            read = kept + RIM_PX * np.reshape(lattice.continues(wanted, box), (2, 2)) * [[-1], [1]]
            found = refiner(y[area(read)], c[area(read // 2)], y_fix[area(read)], c_fix[area(read // 2)])
            for plane, change, shrink in zip((dy, dc), found, (1, 2), strict=True):
                plane[area(kept // shrink)] = change[area((kept - read[0]) // shrink)]
        return dy, dc

    def fade(self, strength: Tensor) -> Tensor:
        """Each tile's `strength` over the unpadded picture, falling to 0 within the outermost squares."""
        squares = squares_of(strength)
        levels = torch.where(self.squares > 0, squares, -F.max_pool2d(squares, 3, 1, 1))
        return F.interpolate(levels, scale_factor=STEP_PX, mode="bilinear").clamp_(min=0)


def squares_of(tiles: Tensor) -> Tensor:
    """11 × rows × columns: for each square, the most of the four tiles that answer for it."""
    return F.max_pool2d(F.pad(tiles[None, None].float(), (1, 1, 1, 1)), 2, 1)


def places(at: Places) -> list[list[int]]:
    return [axis.tolist() for axis in at]


def area(corners: np.ndarray) -> tuple:
    """The index of a plane from [[top, left], [bottom, right]]."""
    return np.s_[..., slice(*corners[:, 0]), slice(*corners[:, 1])]

"""Runs the inverter and a refiner over those parts of a picture that move."""

import functools
from collections.abc import Callable, Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur import lattice
from clearway.networks.deblur.lattice import BORDER_PX, RIM_PX, STEP_PX, Places, tiles_of
from clearway.networks.deblur.refiner import Refiner
from clearway.networks.deblur.spectra import TILE_PX, square
from clearway.networks.deblur.transfer import Transfer
from clearway.networks.deblur.workers import each

WINDOW = square(torch.hann_window(TILE_PX - 2 * RIM_PX + 2, False)[1:-1])


class Passes:
    """For one picture. Planes are 1CHW and padded by BORDER_PX, at full or at half size."""

    def __init__(self, y: Tensor, moving: Tensor, transfer: Callable[[Places], Transfer]) -> None:
        """`moving` says which tiles. Each answers for the four squares of STEP_PX around its centre."""
        self.squares = squares_of(moving)
        self.batches = batches = list(lattice.batches(moving))
        self.transfer = functools.cache(lambda number: transfer(batches[number]))
        window = WINDOW.to(y.device)
        self.windows = {1: window, 2: (window[::2, ::2] + window[1::2, 1::2]) / 2}
        total = torch.full_like(y, 1e-6)
        for at in self.batches:
            self.add(total, at, y.new_ones(()).expand(len(at[0]), 1, TILE_PX, TILE_PX))
        self.shares = {1: total.reciprocal(), 2: 2 / (total[..., ::2, ::2] + total[..., 1::2, 1::2])}

    def add(self, plane: Tensor, at: Places, tiles: Tensor) -> None:
        shrink = TILE_PX // tiles.shape[2]
        sums, tiles = (lattice.trim(each, RIM_PX // shrink) for each in (tiles_of(plane, shrink), tiles))
        for row, column, tile in zip(at[0].tolist(), at[1].tolist(), tiles, strict=True):
            sums[row, column].addcmul_(tile, self.windows[shrink])

    def corrections(self, step: Callable[..., tuple[Tensor, ...]], *tiles: Tensor) -> list[Tensor]:
        """Planes of what a step of the inverter makes of the tiles and their blur."""

        def of_batch(number: int) -> tuple[Tensor, ...]:
            return step(*(some[self.batches[number]] for some in tiles), self.transfer(number))

        return self.blended(each(of_batch, range(len(self.batches)), tiles[0].device))

    def blended(self, results: Iterable[tuple[Tensor, ...]]) -> list[Tensor]:
        """Given some kinds of overlapping tiles for each batch, a plane of each kind."""
        planes: list[Tensor] = []
        for at, kinds in zip(self.batches, results, strict=True):
            shares = [self.shares[TILE_PX // tiles.shape[2]] for tiles in kinds]
            planes = planes or [
                share.new_zeros(1, tiles.shape[1], *share.shape[2:])
                for share, tiles in zip(shares, kinds, strict=True)
            ]
            for plane, tiles in zip(planes, kinds, strict=True):
                self.add(plane, at, tiles)
        return [plane.mul_(share) for plane, share in zip(planes, shares, strict=True)]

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


def area(corners: np.ndarray) -> tuple:
    """The index of a plane from [[top, left], [bottom, right]]."""
    return np.s_[..., slice(*corners[:, 0]), slice(*corners[:, 1])]

"""Clearway's own deblurrer: estimate the motion of each tile, invert it, and refine the result."""

from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.motion import Motion
from clearway.networks.contract import Generator, Prediction
from clearway.networks.deblur.colour import chroma, light_of, luma, rgb_of
from clearway.networks.deblur.estimator import Estimator
from clearway.networks.deblur.inverter import LUMA_CORRECTIONS, Inverter
from clearway.networks.deblur.refiner import Refiner
from clearway.networks.deblur.spectra import (
    MOTIONS,
    REACH_PX,
    TILE_PX,
    belief_around,
    motion_distance,
    square,
)
from clearway.settings import Settings

CELL_PX = 64
"""The image is a grid of cells. Each is judged by the tile that is centred on it."""
BORDER_PX = (TILE_PX - CELL_PX) // 2
RIM_PX = 16
"""The edge of a tile, where the inversion rings and is not used."""
TILES_AT_ONCE = 16
NEIGHBOUR_VOTE = 0.15
MOVING = 0.5


class Deblurrer(Generator):
    multiple = CELL_PX
    context_px = 3 * CELL_PX
    tile_px = 2048
    rim_px = RIM_PX
    alike: Tensor
    motions: Tensor
    window: Tensor

    def __init__(self, settings: "DeblurrerSettings") -> None:
        super().__init__()
        self.estimator = Estimator(settings.estimator_width, settings.estimator_depth)
        self.inverter = Inverter()
        self.refiner = Refiner(settings.width, settings.depth)
        window = square(F.pad(torch.hann_window(TILE_PX - 2 * RIM_PX + 2, False)[1:-1], (RIM_PX, RIM_PX)))
        constants = {"motions": MOTIONS, "alike": motion_distance(MOTIONS, MOTIONS) < 1.5, "window": window}
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, tiles: Tensor) -> Prediction:
        """Restores each TILE_PX crop, less its rim."""
        y, c = luma(tiles), chroma(tiles)
        with torch.no_grad():
            y_fix, c_fix = self.inverter(y, c, self.estimator.logits(light_of(y)[:, 0]).softmax(1))
        change = self.refiner(
            trim(y, RIM_PX), trim(c, RIM_PX // 2), trim(y_fix, RIM_PX), trim(c_fix, RIM_PX // 2)
        )
        return Prediction([trim(tiles, RIM_PX) + rgb_of(*change)])

    def part(self, name: str) -> nn.Module:
        self.estimator.requires_grad_(name == "estimator")
        return self.estimator if name == "estimator" else self

    def check_crop(self, size_px: int) -> None:
        if size_px != TILE_PX:
            raise ClearwayError(f"crops.size_px must be {TILE_PX} for this generator, not {size_px}")

    def restore(self, image: Tensor, motion: Motion | None = None) -> tuple[Tensor, Tensor]:
        """Only cells that seem to move are worked on. Away from them the image is returned as it is."""
        y = F.pad(luma(image), (BORDER_PX,) * 4, mode="replicate")
        grid = (image.shape[2] // CELL_PX, image.shape[3] // CELL_PX)
        belief = self.given(motion).expand(*grid, -1) if motion else self.estimate(y)
        moving = belief[..., 0] < 1 - MOVING
        best = belief[..., 1:].argmax(2) + 1
        confidence = (belief * self.alike[best]).sum(2, keepdim=True)
        cells = torch.cat([self.motions[best], confidence], 2) * moving[..., None]
        if not moving.any():
            return image, cells

        c = F.pad(chroma(image), (BORDER_PX // 2,) * 4, mode="replicate")
        y_fix, c_fix, weight = self.invert(y, c, belief, moving)
        restored = F.pad(image, (BORDER_PX,) * 4)
        for top, left, bottom, right in boxes(moving):
            full = np.s_[..., top:bottom, left:right]
            half = np.s_[..., top // 2 : bottom // 2, left // 2 : right // 2]
            change = rgb_of(*self.refiner(y[full], c[half], y_fix[full], c_fix[half]))
            restored[full].addcmul_(change, weight[full])
            weight[full] = 0  # boxes may overlap
        return trim(restored, BORDER_PX), cells

    def given(self, motion: Motion) -> Tensor:
        if not 0 <= motion.length_px <= REACH_PX:
            raise ClearwayError(f"This model undoes motion of up to {REACH_PX} px, not {motion.length_px:g}")
        return belief_around(self.motions.new_tensor([motion.vector]))

    def estimate(self, y: Tensor) -> Tensor:
        """Rows × columns × len(MOTIONS). Neighbouring tiles overlap, and mostly move alike, so they vote."""
        tiles = tiles_of(light_of(y))[:, :, 0]
        logits = torch.stack([self.estimator.logits(row) for row in tiles]).log_softmax(2)
        around = F.avg_pool2d(logits.softmax(2).permute(2, 0, 1), 3, 1, 1, count_include_pad=False)
        return (logits + NEIGHBOUR_VOTE * (around.permute(1, 2, 0) + 1e-4).log()).softmax(2)

    def invert(self, y: Tensor, c: Tensor, belief: Tensor, moving: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The moving tiles' corrections, blended, and the share that those tiles have in each pixel."""
        y_fix, c_fix = y.new_zeros(1, LUMA_CORRECTIONS, *y.shape[2:]), torch.zeros_like(c)
        weight = torch.zeros_like(y)
        window = self.window
        half_window = F.avg_pool2d(window[None], 2)
        y_tiles, c_tiles = tiles_of(y), tiles_of(c, 2)
        for places in moving.nonzero().split(TILES_AT_ONCE):
            at = tuple(places.T)
            fixes = zip(places.tolist(), *self.inverter(y_tiles[at], c_tiles[at], belief[at]), strict=True)
            for (row, column), luma_fix, chroma_fix in fixes:
                tiles_of(y_fix)[row, column].addcmul_(luma_fix, window)
                tiles_of(c_fix, 2)[row, column].addcmul_(chroma_fix, half_window)
                tiles_of(weight)[row, column].add_(window)
        total = weight + 1e-6
        return y_fix / total, c_fix / F.avg_pool2d(total, 2), weight.clamp_(max=0.5).mul_(2)


def trim(image: Tensor, margin: int) -> Tensor:
    return image[..., margin:-margin, margin:-margin]


def tiles_of(plane: Tensor, shrink: int = 1) -> Tensor:
    """A view of a padded 1CHW plane as rows × columns × C overlapping tiles."""
    size, step = TILE_PX // shrink, CELL_PX // shrink
    return plane[0].unfold(1, size, step).unfold(2, size, step).permute(1, 2, 0, 3, 4)


def boxes(moving: Tensor) -> Iterator[tuple[int, int, int, int]]:
    """(top, left, bottom, right) of the padded plane around each group of moving cells."""
    stats = cv2.connectedComponentsWithStats(moving.byte().cpu().numpy())[2]
    for column, row, columns, rows, _ in stats[1:].tolist():
        top, left = row * CELL_PX + RIM_PX, column * CELL_PX + RIM_PX
        reach = 2 * (BORDER_PX - RIM_PX)
        yield top, left, top + rows * CELL_PX + reach, left + columns * CELL_PX + reach


class DeblurrerSettings(Settings):
    kind: Literal["estimate-invert-refine"]
    width: PositiveInt = 32
    depth: PositiveInt = 3
    estimator_width: PositiveInt = 64
    estimator_depth: PositiveInt = 3

    def build(self) -> Generator:
        return Deblurrer(self)

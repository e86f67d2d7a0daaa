"""Clearway's own deblurrer: estimate the motion of each tile, invert it, and refine the result."""

from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.motion import Motion
from clearway.networks.contract import Generator, Prediction
from clearway.networks.deblur import lattice
from clearway.networks.deblur.colour import chroma, luma, rgb_of
from clearway.networks.deblur.estimator import Estimator
from clearway.networks.deblur.inverter import LUMA_CORRECTIONS, Inverter
from clearway.networks.deblur.lattice import BORDER_PX, RIM_PX, STEP_PX, tiles_of, trim
from clearway.networks.deblur.refiner import Refiner
from clearway.networks.deblur.spectra import (
    MOTIONS,
    REACH_PX,
    TILE_PX,
    belief_around,
    motion_distance,
    square,
)
from clearway.networks.deblur.survey import survey
from clearway.settings import Settings


class Deblurrer(Generator):
    multiple = 2 * STEP_PX
    context_px = 256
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
            y_fix, c_fix = self.inverter(y, c, self.estimator(y).motion_logits.float().softmax(1))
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
        """Only tiles that seem to move are worked on. Away from them the image is returned as it is."""
        y = F.pad(luma(image), (BORDER_PX,) * 4, mode="replicate")
        belief = (
            self.given(motion).expand(*tiles_of(y).shape[:2], -1) if motion else survey(self.estimator, y)
        )
        moving = belief.sum(2) > 0
        best = belief[::2, ::2].argmax(2)
        confidence = (belief[::2, ::2] * self.alike[best]).sum(2, keepdim=True)
        cells = torch.cat([self.motions[best], confidence], 2)
        if not moving.any():
            return image, cells
        c = F.pad(chroma(image), (BORDER_PX // 2,) * 4, mode="replicate")
        return self.refine(image, moving, y, c, *self.invert(y, c, belief, moving)), cells

    def given(self, motion: Motion) -> Tensor:
        if not 0 <= motion.length_px <= REACH_PX:
            raise ClearwayError(f"This model undoes motion of up to {REACH_PX} px, not {motion.length_px:g}")
        return belief_around(self.motions.new_tensor([motion.vector])) * (motion.length_px >= 1)

    def invert(self, y: Tensor, c: Tensor, belief: Tensor, moving: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The windowed sums of the moving tiles' corrections to luma and chroma, and of their windows."""
        y_fix, c_fix = y.new_zeros(1, LUMA_CORRECTIONS, *y.shape[2:]), torch.zeros_like(c)
        weight, half_window = torch.zeros_like(y), F.avg_pool2d(self.window[None], 2)
        y_sums, c_sums, weights = tiles_of(y_fix), tiles_of(c_fix, 2), tiles_of(weight)
        for at in lattice.batches(moving):
            fixes = self.inverter(tiles_of(y)[at], tiles_of(c, 2)[at], belief[at])
            for row, column, luma_fix, chroma_fix in zip(
                *(axis.tolist() for axis in at), *fixes, strict=True
            ):
                y_sums[row, column].addcmul_(luma_fix, self.window)
                c_sums[row, column].addcmul_(chroma_fix, half_window)
                weights[row, column].add_(self.window)
        return y_fix, c_fix, weight

    def refine(self, image: Tensor, moving: Tensor, y: Tensor, c: Tensor, *sums: Tensor) -> Tensor:
        """A tile answers for the four squares of STEP_PX around its centre. The change fades in them."""
        y_fix, c_fix, weight = sums
        wanted = F.max_pool2d(F.pad(moving[None, None].float(), (1, 1, 1, 1)), 2, 1)
        fade = F.interpolate(2 * wanted - 1, scale_factor=STEP_PX, mode="bilinear").clamp_(min=0)
        restored, squares = image.clone(), wanted[0, 0].bool().cpu().numpy()
        for box in lattice.boxes(squares):
            top, left, bottom, right = (STEP_PX * edge for edge in box)
            up, back, down, on = (RIM_PX * side for side in lattice.continues(squares, box))
            rows, columns = BORDER_PX + np.array([[top - up, bottom + down], [left - back, right + on]])
            full = np.s_[..., slice(*rows), slice(*columns)]
            half = np.s_[..., slice(*rows // 2), slice(*columns // 2)]
            total = weight[full] + 1e-6
            change = self.refiner(y[full], c[half], y_fix[full] / total, c_fix[half] / F.avg_pool2d(total, 2))
            inner = rgb_of(*change)[..., up : up + bottom - top, back : back + right - left]
            restored[..., top:bottom, left:right].addcmul_(inner, fade[..., top:bottom, left:right])
        return restored


class DeblurrerSettings(Settings):
    kind: Literal["estimate-invert-refine"]
    width: PositiveInt = 32
    depth: PositiveInt = 3
    estimator_width: PositiveInt = 64
    estimator_depth: PositiveInt = 3

    def build(self) -> Generator:
        return Deblurrer(self)

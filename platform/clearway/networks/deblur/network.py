"""Clearway's own deblurrer: estimate the motion of each tile, invert it, and refine the result."""

import functools
from typing import Literal, cast

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.networks.contract import Generator, Hints, Prediction
from clearway.networks.deblur.bender import Bender
from clearway.networks.deblur.colour import chroma, luma, rgb_of
from clearway.networks.deblur.estimator import Estimator
from clearway.networks.deblur.inverter import Inverter
from clearway.networks.deblur.lattice import (
    BORDER_PX,
    RIM_PX,
    STEP_PX,
    Places,
    alternate,
    contrast_of,
    extent,
    tiles_of,
    trim,
)
from clearway.networks.deblur.passes import Passes
from clearway.networks.deblur.refiner import Refiner
from clearway.networks.deblur.scales import chosen_views
from clearway.networks.deblur.shutter import SPREAD_PX
from clearway.networks.deblur.spectra import BENDS_RAD, TILE_PX, belief_around
from clearway.networks.deblur.survey import bends
from clearway.networks.deblur.transfer import Transfer
from clearway.networks.deblur.view import View, cells_of
from clearway.settings import Settings

LEAST_BEND_RAD = 0.15
"""Less is as good as straight, which is quicker."""
SETTLED = 0.01
"""A tracked tile gets no more rounds once a pass changes its luma by less, as a standard deviation."""


class Deblurrer(Generator):
    multiple = 2 * STEP_PX
    context_px = 256
    tile_px = 2048
    finds_motion = True
    rim_px = RIM_PX

    def __init__(self, settings: "DeblurrerSettings") -> None:
        super().__init__()
        self.inverter = Inverter()
        self.estimator = Estimator(settings.estimator_width, settings.estimator_depth, Bender(self.inverter))
        self.refiner = Refiner(settings.width, settings.depth, 4, first_keep=0.25)
        self.polisher = Refiner(settings.polisher_width, settings.polisher_depth, 2, first_keep=0)
        self.video = nn.ModuleList()
        """For tracked vehicles, whose merged frames repay more work, and serve many."""
        if video := settings.video:
            self.video.append(Refiner(video.width, settings.depth, 4, first_keep=0.25))
            for _ in range(video.rounds):
                self.video.append(Refiner(video.polisher_width, settings.polisher_depth, 2, first_keep=0))
        self.trains_video = False

    def refiners(self, is_tracked: bool) -> list[Refiner]:
        """One for each pass."""
        if is_tracked and self.video:
            return cast(list[Refiner], list(self.video))
        return [self.refiner, self.polisher]

    def forward(self, tiles: Tensor, tracked: Tensor | None = None) -> Prediction:
        """Restores each TILE_PX crop, less its rim. A `tracked` (dx, dy) other than zero is its motion."""
        y, c, known = luma(tiles), chroma(tiles), extent(tiles)
        refiner, *polishers = self.refiners(self.trains_video)
        with torch.no_grad():
            transfer = self.transfer_of_crops(
                tiles, tiles.new_zeros(len(tiles), 2) if tracked is None else tracked
            )
            y_fix, c_fix = self.inverter(y, c, transfer)
        inner_y, inner_c = trim(y, RIM_PX), trim(c, RIM_PX // 2)
        dy, dc = refiner(inner_y, inner_c, trim(y_fix, RIM_PX), trim(c_fix, RIM_PX // 2))
        results = [trim(tiles, RIM_PX) + rgb_of(dy, dc)]
        # In a picture, the neighbouring tiles restore the rim. Here the mildest inversion stands in.
        rim = y + y_fix[:, :1] * known
        trim(rim, RIM_PX).copy_(inner_y)
        for polisher in polishers:
            again = trim(self.inverter.again(y, rim + F.pad(dy, (RIM_PX,) * 4), known, transfer)[0], RIM_PX)
            more = polisher(inner_y + dy, inner_c + dc, torch.cat([again, dy], 1), dc)
            dy, dc = dy + more[0], dc + more[1]
            results.append(trim(tiles, RIM_PX) + rgb_of(dy, dc))
        return Prediction(results[-1:], results[:-1])

    def transfer_of_crops(self, tiles: Tensor, tracked: Tensor) -> Transfer:
        belief, untold = belief_around(tracked, SPREAD_PX).float(), ~tracked.any(1)
        if not untold.any():
            return self.inverter.transfers(belief)
        found, bend_rad = self.estimator(tiles[untold]), belief.new_zeros(len(belief))
        belief[untold] = found.motion_logits.float().softmax(1)
        bend_rad[untold] = found.bend_logits.softmax(1).mul(BENDS_RAD.to(tiles.device)).sum(1)
        return self.inverter.transfers.bent(self.inverter.transfers(belief), belief, bend_rad)

    def part(self, name: str) -> nn.Module:
        if name == "video" and not self.video:
            raise ClearwayError("This generator has no video refiners; give that phase no steps")
        self.trains_video = name == "video"
        self.requires_grad_(name == "generator")
        self.estimator.requires_grad_(name == "estimator")
        self.video.requires_grad_(self.trains_video)
        return self.estimator if name == "estimator" else self

    def check_crop(self, size_px: int) -> None:
        if size_px != TILE_PX:
            raise ClearwayError(f"crops.size_px must be {TILE_PX} for this generator, not {size_px}")

    def restore(self, image: Tensor, hints: Hints) -> tuple[Tensor, Tensor]:
        """Only tiles that seem to move are worked on. Away from them the image is returned as it is."""
        views = chosen_views(self.estimator, image, hints)
        restored = image
        for view in views:
            change, fade = self.change(view, hints)
            change, fade = view.enlarged(change, "bicubic"), view.enlarged(fade, "bilinear")
            fade = fade if hints.moving is None else fade * hints.moving
            restored = restored.lerp(change.add_(image), fade.clamp_(0, 1).mul_(view.share))
        return restored, cells_of(views, image)

    def change(self, view: View, hints: Hints) -> tuple[Tensor, Tensor]:
        """What to add to the view, in RGB, and where."""
        y = view.y if hints.moving is None else view.with_still_parts_softened(hints.moving)
        c, chosen = view.c, view.belief.sum(2) > 0
        seeks_bends = hints.is_single_chance and not hints.motion
        bend_rad = bends(self.estimator.bender, y, view.belief) if seeks_bends else None
        transfer = functools.partial(self.transfer, view.belief, bend_rad)
        is_tracked = hints.tracks is not None
        refiner, *polishers = self.refiners(is_tracked)
        passes = first = Passes(y, chosen, transfer)
        dy, dc = passes.refined(
            refiner, y, c, *passes.corrections(self.inverter, tiles_of(y), tiles_of(c, 2))
        )
        latest = dy
        for polisher in polishers if hints.thorough else ():
            if is_tracked:
                chosen = chosen & alternate(chosen) & (contrast_of(latest) > SETTLED)
                if not chosen.any():
                    break
                passes = Passes(y, chosen, transfer)
            draft = y + dy
            again = passes.corrections(self.inverter.again, *map(tiles_of, (y, draft, view.known)))
            latest, more_dc = passes.refined(polisher, draft, c + dc, torch.cat([*again, dy], 1), dc)
            dy, dc = dy.add_(latest), dc.add_(more_dc)
        return rgb_of(trim(dy, BORDER_PX), trim(dc, BORDER_PX // 2)), first.fade(view.strength)

    def transfer(self, belief: Tensor, bend_rad: Tensor | None, at: Places) -> Transfer:
        straight = self.inverter.transfers(belief[at])
        if bend_rad is None or bend_rad[at].abs().max() < LEAST_BEND_RAD:
            return straight
        return self.inverter.transfers.bent(straight, belief[at], bend_rad[at])


class VideoSettings(Settings):
    width: PositiveInt = 48
    polisher_width: PositiveInt = 24
    rounds: PositiveInt = 1
    """How often the result is compared with the source and polished, each time by another network."""


class DeblurrerSettings(Settings):
    kind: Literal["estimate-invert-refine"]
    width: PositiveInt = 32
    depth: PositiveInt = 3
    polisher_width: PositiveInt = 16
    polisher_depth: PositiveInt = 2
    estimator_width: PositiveInt = 64
    estimator_depth: PositiveInt = 3
    video: VideoSettings | None = None
    """Without, video shares the refiners of stills."""

    def build(self) -> Generator:
        return Deblurrer(self)

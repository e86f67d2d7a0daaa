"""Runs any generator on an image of any size: padding, tiling, device and precision."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from clearway.devices import choose_device, fast_precision
from clearway.errors import ClearwayError, NotFinite
from clearway.motion import Blur, Motion, Movement
from clearway.networks.contract import Generator, Hints
from clearway.restoring.blur import main_blur
from clearway.restoring.boxes import boxes_around
from clearway.restoring.options import check_quality

WHITE = {np.dtype("uint8"): 255, np.dtype("uint16"): 65535, np.dtype("float32"): 1}


@dataclass
class Restored:
    image: np.ndarray
    blur: Blur | None
    """None where no motion was found, or where the model looks for none."""


@dataclass(frozen=True)
class Span:
    """Along one axis: the pixels that a tile reads, and those of them whose result is kept."""

    read: slice
    kept: slice

    def kept_within(self, scale: float) -> slice:
        return slice(*(round((edge - self.read.start) * scale) for edge in (self.kept.start, self.kept.stop)))


class Restorer:
    """A model as a function of images.

    An image is HWC RGB or HW grey, in uint8, uint16, or float32 from 0 to 1. The result has the
    same layout and type, and is `scale` times as high and wide.
    """

    def __init__(self, generator: Generator, name: str, sha256: str = "", device: str | None = None) -> None:
        self.name, self.sha256, self.scale = name, sha256, generator.scale
        self.device = choose_device(device)
        self.generator = generator.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return self.restore(image).image

    def restore(
        self,
        image: np.ndarray,
        motion: Motion | None = None,
        quality: str = "best",
        movement: Movement | None = None,
    ) -> Restored:
        """The restored image and the blur found in it.

        `motion` overrules the estimate, `quality` is best or fast, and `movement` is for a frame of video.
        """
        if image.dtype not in WHITE or image.shape[2:] not in {(), (3,)} or image.ndim < 2 or not image.size:
            raise ClearwayError(
                f"An image must be height × width × 3 or height × width, in uint8, uint16 or float32, "
                f"not {image.shape} in {image.dtype}"
            )
        check_quality(quality)
        if (image[0] == image[0, 0]).all() and (image == image[0]).all():  # flat: nothing to recover
            return Restored(image.repeat(self.scale, 0).repeat(self.scale, 1), None)
        height, width = image.shape[:2]
        if movement is None:
            boxes = [(slice(0, height), slice(0, width))]
            result = np.empty((height * self.scale, width * self.scale, *image.shape[2:]), image.dtype)
        else:
            result, boxes = image.copy(), boxes_around(movement.mask, 16)
        found = []
        for box in boxes:
            for rows, columns in itertools.product(*map(self.spans, box, (height, width))):
                read = rows.read, columns.read
                hints = self.hints(motion, quality, movement and movement.within(*read))
                tile, cells = self.restore_tile(image[read], hints)
                place = tuple(
                    slice(s.kept.start * self.scale, s.kept.stop * self.scale) for s in (rows, columns)
                )
                result[place] = tile[rows.kept_within(self.scale), columns.kept_within(self.scale)]
                if cells is not None:
                    cells_per_px = len(cells) / len(tile)
                    found.append(
                        cells[rows.kept_within(cells_per_px), columns.kept_within(cells_per_px)].flatten(0, 1)
                    )
        if not found:
            return Restored(result, None)
        return Restored(result, main_blur(torch.cat(found), height * width * cells_per_px**2))

    def spans(self, wanted: slice, length: int) -> Iterator[Span]:
        """Even pieces of part of an axis. They start on one grid, so that they meet without seams."""
        multiple, context, most = self.generator.multiple, self.generator.context_px, self.generator.tile_px
        size = wanted.stop - wanted.start
        spare = -size % multiple  # real surroundings serve better than padding
        first = max(min(wanted.start - spare // 2, length - size - spare), 0)
        last = min(first + size + spare, length)
        count = 1 if size <= most else math.ceil(size / (most - 2 * context))
        step = math.ceil(size / count / multiple) * multiple
        for start in range(first, wanted.stop, step):
            read = slice(max(start - context, first), min(start + step + context, last))
            yield Span(read, slice(max(start, wanted.start), min(start + step, wanted.stop)))

    def hints(self, motion: Motion | None, quality: str, movement: Movement | None) -> Hints:
        if movement is None:
            return Hints(motion, quality == "best")
        tracks = torch.tensor(movement.tracks, dtype=torch.float32, device=self.device)
        return Hints(motion, quality == "best", self.batch(movement.mask), tracks if len(tracks) else None)

    def batch(self, pixels: np.ndarray) -> Tensor:
        """1CHW in 0..1 on the device, padded to the generator's multiple."""
        below, beside = (-side % self.generator.multiple for side in pixels.shape[:2])
        padded = cv2.copyMakeBorder(np.ascontiguousarray(pixels), 0, below, 0, beside, cv2.BORDER_REPLICATE)
        planes = torch.from_numpy(np.atleast_3d(padded)).to(self.device)[None].permute(0, 3, 1, 2)
        return planes.contiguous().float().div_(WHITE[pixels.dtype])

    @torch.inference_mode()
    def restore_tile(self, tile: np.ndarray, hints: Hints) -> tuple[np.ndarray, Tensor | None]:
        """The result includes the padding."""
        with fast_precision(self.device):
            restored, cells = self.generator.restore(self.batch(tile).expand(-1, 3, -1, -1), hints)
        planes = restored[0].float()
        if not planes.sum().isfinite():
            raise NotFinite(f"Model {self.name} gave values that are not finite")
        planes = (planes if tile.ndim == 3 else planes.mean(0, keepdim=True)).clamp(0, 1)
        if (white := WHITE[tile.dtype]) > 1:
            planes = planes.mul_(white).round_()
        pixels = cv2.merge(list(planes.cpu().numpy().astype(tile.dtype, copy=False)))
        return pixels, None if cells is None else cells.cpu()

"""Runs any generator on an image of any size: padding, tiling, device and precision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.devices import choose_device, fast_precision
from clearway.errors import ClearwayError, NotFinite
from clearway.motion import Blur, Motion
from clearway.networks.contract import Generator
from clearway.restoring.blur import main_blur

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

    def restore(self, image: np.ndarray, motion: Motion | None = None) -> Restored:
        """The restored image and the blur found in it. `motion` overrules the estimate."""
        if image.dtype not in WHITE or image.shape[2:] not in {(), (3,)} or image.ndim < 2 or not image.size:
            raise ClearwayError(
                f"An image must be height × width × 3 or height × width, in uint8, uint16 or float32, "
                f"not {image.shape} in {image.dtype}"
            )
        height, width = image.shape[:2]
        if (image[0] == image[0, 0]).all() and (image == image[0]).all():  # flat: nothing to recover
            return Restored(image.repeat(self.scale, 0).repeat(self.scale, 1), None)
        result = np.empty((height * self.scale, width * self.scale, *image.shape[2:]), image.dtype)
        found = []
        for rows in self.spans(height):
            for columns in self.spans(width):
                tile, cells = self.restore_tile(image[rows.read, columns.read], motion)
                place = tuple(
                    slice(s.kept.start * self.scale, s.kept.stop * self.scale) for s in (rows, columns)
                )
                result[place] = tile[rows.kept_within(self.scale), columns.kept_within(self.scale)]
                if cells is not None:
                    down, across = len(cells) / len(tile), cells.shape[1] / tile.shape[1]
                    found.append(cells[rows.kept_within(down), columns.kept_within(across)].flatten(0, 1))
        return Restored(result, main_blur(torch.cat(found)) if found else None)

    def spans(self, length: int) -> Iterator[Span]:
        """Even pieces of an axis that start on the generator's grid, so that they meet without seams."""
        multiple, context = self.generator.multiple, self.generator.context_px
        count = (
            1
            if length <= self.generator.tile_px
            else math.ceil(length / (self.generator.tile_px - 2 * context))
        )
        step = math.ceil(length / count / multiple) * multiple
        for start in range(0, length, step):
            read = slice(max(start - context, 0), min(start + step + context, length))
            yield Span(read, slice(start, min(start + step, length)))

    @torch.inference_mode()
    def restore_tile(self, tile: np.ndarray, motion: Motion | None) -> tuple[np.ndarray, Tensor | None]:
        """The result includes the padding up to the generator's multiple."""
        white, multiple = WHITE[tile.dtype], self.generator.multiple
        pixels = torch.from_numpy(np.atleast_3d(tile).copy()).to(self.device)
        batch = (pixels.float() / white).expand(-1, -1, 3)[None].permute(0, 3, 1, 2)
        batch = F.pad(batch, (0, -tile.shape[1] % multiple, 0, -len(tile) % multiple), mode="replicate")
        with fast_precision(self.device):
            restored, cells = self.generator.restore(
                batch.contiguous(memory_format=torch.channels_last), motion
            )
        restored = restored[0].float().permute(1, 2, 0)
        if not restored.sum().isfinite():
            raise NotFinite(f"Model {self.name} gave values that are not finite")
        restored = (restored if tile.ndim == 3 else restored.mean(2)).clamp(0, 1)
        if white > 1:
            restored = restored.mul_(white).round_()
        return restored.cpu().numpy().astype(tile.dtype, copy=False), None if cells is None else cells.cpu()

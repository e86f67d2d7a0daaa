"""What is done to every picture, still or moving: turn it upright, crop, restore, compare, turn it back."""

import math
from dataclasses import replace

import numpy as np

from clearway.errors import ClearwayError
from clearway.media.images.picture import check_size
from clearway.media.orientation import TURNS, as_stored, upright
from clearway.motion import Motion, Movement
from clearway.restoring.options import Options
from clearway.restoring.restorer import Restored, Restorer


def check_motion(restorer: Restorer, motion: Motion | None) -> None:
    """A motion that the model cannot take is a wrong call, and not the fault of every file."""
    if motion:
        restorer.restore(np.eye(2, dtype=np.uint8), motion)


def render(
    restorer: Restorer,
    stored: np.ndarray,
    orientation: int,
    options: Options,
    interlaced: bool = False,
) -> Restored:
    """The model, `--region` and `--motion` all see the picture as a viewer does."""
    image, scale = upright(stored, orientation), restorer.scale
    wanted = window(image, options)
    # The model gets the surroundings too, on its own grid, so a region matches the whole picture.
    multiple, context = restorer.generator.multiple, restorer.generator.context_px
    read = tuple(slice(max(s.start // multiple * multiple - context, 0), s.stop + context) for s in wanted)
    check_size(math.prod(image[read].shape[:2]) * scale**2)
    quality = options.quality or "best"
    restored = restore_scanned(restorer, image[read], orientation, interlaced, options.motion, quality)
    kept = (
        slice((w.start - r.start) * scale, (w.stop - r.start) * scale)
        for w, r in zip(wanted, read, strict=True)
    )
    after = restored.image[tuple(kept)]
    if options.compare:
        after = np.hstack([enlarged(image[wanted], scale), after])
    return replace(restored, image=as_stored(after, orientation))


def presented(before: np.ndarray, after: np.ndarray, options: Options) -> np.ndarray:
    """Applies `--region` and `--compare` to upright pictures of one size."""
    wanted = window(before, options)
    return np.hstack([before[wanted], after[wanted]]) if options.compare else after[wanted]


def follow(stored: np.ndarray, orientation: int, options: Options, scale: int) -> np.ndarray:
    """Gives a plane that is not restored, such as alpha, the shape that `render` gives the picture."""
    image = upright(stored, orientation)
    return as_stored(enlarged(presented(image, image, options), scale), orientation)


def window(image: np.ndarray, options: Options) -> tuple[slice, ...]:
    full_height, full_width = image.shape[:2]
    x, y, width, height = options.region or (0, 0, full_width, full_height)
    if x >= full_width or y >= full_height:
        raise ClearwayError(f"--region lies outside the picture, which is {full_width}×{full_height}")
    return slice(y, min(y + height, full_height)), slice(x, min(x + width, full_width))


def enlarged(image: np.ndarray, scale: int) -> np.ndarray:
    return image if scale == 1 else image.repeat(scale, 0).repeat(scale, 1)


def restore_scanned(
    restorer: Restorer,
    image: np.ndarray,
    orientation: int,
    interlaced: bool,
    motion: Motion | None,
    quality: str,
    movement: Movement | None = None,
) -> Restored:
    """Interlaced lines were exposed at two times, so each set of them is a picture of its own."""
    axis = int(TURNS[orientation][0])  # the image is upright, so its lines may be columns
    if not interlaced or image.shape[axis] < 2:
        return restorer.restore(image, motion, quality, movement)
    halved = motion and stretched(motion, axis, 0.5)
    fields = [
        restorer.restore(image[lines], halved, quality, movement and Movement(movement.mask[lines]))
        for lines in ((slice(None),) * axis + (slice(first, None, 2),) for first in (0, 1))
    ]
    result = enlarged(image, restorer.scale).copy()
    for first, field in enumerate(fields):
        woven = result.swapaxes(0, axis)[first::2]
        made = field.image.swapaxes(0, axis)[: len(woven)]
        woven[: len(made)] = made
    blur = fields[0].blur or fields[1].blur
    return Restored(result, blur and replace(blur, **vars(stretched(blur, axis, 2))))


def stretched(motion: Motion, axis: int, factor: float) -> Motion:
    dx, dy = motion.vector
    dx, dy = (dx * factor, dy) if axis else (dx, dy * factor)
    return Motion(round(math.hypot(dx, dy), 1), round(math.degrees(math.atan2(-dy, dx)) % 180, 1))

"""Turns one source into shard rows: checked, and cut to a size that is quick to draw crops from."""

import io
import itertools
import math
from collections.abc import Iterator

import numpy as np
import tifffile

from clearway.data.shards import Example
from clearway.data.sources import Source
from clearway.errors import ClearwayError
from clearway.media.images import decode_rgb
from clearway.media.kinds import VIDEO_SUFFIXES
from clearway.media.storage import Location

LONGEST_PX = 1280
FRAME_STEP = 10
"""Of a video, every tenth frame is kept. Its neighbours teach little more."""

Picture = tuple[np.ndarray, bytes | None]
"""Pixels, and the file that they came from if they are all of it."""


def examples_of(source: Source) -> Iterator[tuple[Example, int | None]]:
    """Each row, with the scale of its pair."""
    halves = [pictures(file) for file in (source.sharp, source.degraded) if file]
    for frame in itertools.zip_longest(*halves):
        if any(half is None for half in frame):
            raise ClearwayError(f"{source.degraded} and {source.sharp} differ in their number of frames")
        sharp = frame[0][0]
        scale = pair_scale(source, sharp, frame[1][0]) if source.degraded else None
        for x, y, w, h in source.boxes:
            if x >= sharp.shape[1] or y >= len(sharp) or x + w <= 0 or y + h <= 0:
                raise ClearwayError(f"The box at {x}, {y} lies outside {source.sharp}")
        for rows, columns in itertools.product(*(pieces(side, scale or 1) for side in sharp.shape[:2])):
            boxes = [
                [x - columns.start, y - rows.start, w, h]
                for x, y, w, h in source.boxes
                if x + w // 2 in columns and y + h // 2 in rows
            ]
            degraded = encoded(frame[1], rows, columns, scale) if scale else None
            yield (
                Example(source.name, source.group, encoded(frame[0], rows, columns, 1), degraded, boxes),
                scale,
            )


def pictures(file: Location) -> Iterator[Picture]:
    if file.suffix in VIDEO_SUFFIXES:
        from clearway.media.video import rgb_frames  # photos need no PyAV

        yield from ((frame, None) for frame in rgb_frames(file, FRAME_STEP))
    else:
        data = file.read_bytes()
        yield decode_rgb(data, str(file)), data


def pair_scale(source: Source, sharp: np.ndarray, degraded: np.ndarray) -> int:
    scale = max(len(sharp) // len(degraded), 1)
    if (len(sharp) // scale, sharp.shape[1] // scale) != degraded.shape[:2]:
        sizes = [f"{image.shape[1]}×{len(image)}" for image in (degraded, sharp)]
        raise ClearwayError(
            f"{source.degraded} is {sizes[0]}, which does not fit its sharp image of {sizes[1]}"
        )
    return scale


def pieces(length: int, scale: int) -> list[range]:
    step = scale * math.ceil(length / math.ceil(length / LONGEST_PX) / scale)
    return [range(start, min(start + step, length)) for start in range(0, length, step)]


def encoded(picture: Picture, rows: range, columns: range, shrink: int) -> bytes:
    pixels, file = picture
    piece = pixels[
        rows.start // shrink : rows.stop // shrink, columns.start // shrink : columns.stop // shrink
    ]
    if file and piece.shape == pixels.shape:
        return file
    # As exact as PNG and about as small, but several times as quick to write and twice as quick to read.
    data = io.BytesIO()
    tifffile.imwrite(
        data,
        piece,
        photometric="rgb",
        compression="zstd",
        compressionargs={"level": 1},
        predictor=True,
        maxworkers=1,
    )
    return data.getvalue()

"""A video's frames as published scores see them."""

from collections.abc import Callable, Iterator
from functools import partial

import av
import numpy as np

from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.media.video.source import NotVideo, open_video


def scored_frames(file: Location) -> Iterator[Callable[[], np.ndarray]]:
    """A call for each frame, since most are never scored and converting takes as long as decoding.

    It gives upright HWC uint8 RGB, by FFmpeg's default conversion, which OpenCV uses too.
    `rgb_frames` converts more exactly, which lifts SSIM by about 0.004 over other tools' figures.
    It also passes over damaged frames, which would put two videos out of step.
    """
    try:
        with open_video(file) as source:
            for frame in source.container.decode(source.video):
                yield partial(pixels_of, frame)
    except (NotVideo, av.FFmpegError) as error:
        raise ClearwayError(f"Cannot read {file}: {error}") from error


def pixels_of(frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))

"""Video files as RGB frames, and back."""

import io
import itertools
from collections.abc import Iterable, Iterator

import av
import numpy as np

from clearway.errors import ClearwayError
from clearway.media.kinds import VIDEO_SUFFIXES
from clearway.media.storage import Location

__all__ = ["VIDEO_SUFFIXES", "rgb_frames", "write_clip"]


def rgb_frames(file: Location, every: int = 1) -> Iterator[np.ndarray]:
    """Every `every`th frame, as upright HWC uint8 RGB."""
    try:
        with file.errors("read"), av.open(file.filesystem.open_input_file(file.path), "r") as container:
            for frame in itertools.islice(container.decode(video=0), 0, None, every):
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))
    except (av.FFmpegError, IndexError) as error:
        raise ClearwayError(f"{file} is not a readable video") from error


def write_clip(file: Location, frames: Iterable[np.ndarray], fps: int, crf: int) -> None:
    """An H.264 MP4 of HWC uint8 RGB frames, whose sides must be even."""
    data = io.BytesIO()
    with av.open(data, "w", "mp4") as container:
        stream = container.add_stream("libx264", fps, {"crf": str(crf), "preset": "veryfast"})
        for index, pixels in enumerate(frames):
            if not index:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    file.write_bytes(data.getvalue())

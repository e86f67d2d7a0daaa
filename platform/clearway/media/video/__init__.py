"""Video as plain RGB frames, and back. The modules here do the same for restoring, losing nothing."""

import io
import itertools
from collections.abc import Iterable, Iterator

import av
import numpy as np

from clearway.errors import ClearwayError
from clearway.media.images import Picture
from clearway.media.orientation import of_display_matrix
from clearway.media.storage import Location, StorageError
from clearway.media.video.colour import Converter
from clearway.media.video.decoding import decode
from clearway.media.video.segments import Track, cut
from clearway.media.video.source import open_video

__all__ = ["rgb_frames", "write_clip"]


def rgb_frames(file: Location, every: int = 1) -> Iterator[np.ndarray]:
    """Every `every`th frame that can be decoded, as upright HWC uint8 RGB."""
    converter, found = Converter(), False
    try:
        with file.on_disk() as copy, open_video(copy) as source:
            orientation = of_display_matrix(Track.of(source).display_matrix)
            pictures = (
                frame.picture for segment in cut(source) for frame in decode(segment) if frame.picture
            )
            for picture in itertools.islice(pictures, 0, None, every):
                found = True
                yield Picture(converter.pixels(picture)).rgb(orientation)
        if not found:
            raise ClearwayError("no frame could be decoded")
    except StorageError:
        raise
    except ClearwayError as error:
        raise ClearwayError(f"Cannot read {file}: {error}") from error


def write_clip(file: Location, frames: Iterable[np.ndarray], fps: int, crf: int) -> None:
    """An H.264 MP4 of HWC uint8 RGB frames, whose sides must be even."""
    data = io.BytesIO()
    with av.open(data, "w", "mp4") as container:
        stream = container.add_stream("libx264", fps, {"crf": str(crf), "preset": "veryfast"})
        for index, pixels in enumerate(frames):
            if not index:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    file.write_bytes(data.getvalue())

"""One segment of a video in, one restored part out."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import BinaryIO

import av
import numpy as np
from av.video.frame import PictureType

from clearway.media.images import Picture, png
from clearway.media.orientation import as_stored, of_display_matrix, upright
from clearway.media.video.colour import Converter, bits_of
from clearway.media.video.decoding import Frame, decode
from clearway.media.video.encoding import Encoder
from clearway.media.video.parts import Entry, PartWriter
from clearway.media.video.segments import Segment
from clearway.motion import Movement
from clearway.restoring.options import Options
from clearway.restoring.overlap import overlapped
from clearway.restoring.records import notice
from clearway.restoring.rendering import presented, render, restore_scanned
from clearway.restoring.restorer import Restored, Restorer
from clearway.restoring.temporal import restored_in_sequence
from clearway.restoring.temporal.shots import Shot

ANCHOR_EVERY = {"fast": 10, "best": 1}
WORTH: dict[int, float] = {PictureType.I: 2.5, PictureType.B: 0.4}

Result = tuple[Frame, np.ndarray, Restored]
"""A frame, and its pixels before and after."""


def restore_segment(
    restorer: Restorer, segment: Segment, options: Options, codec: str, sink: BinaryIO
) -> Iterator[int]:
    """Writes the part to `sink`, yielding each frame's number on the way. `codec` is h264, vp9 or png."""
    part, work = PartWriter(sink), Work(restorer, segment, options)
    encoder = Encoder(part, codec, options.lossless, segment.track.rate)

    def entry_of(frame: Frame) -> Entry:
        return Entry(frame.number, frame.time, frame.duration, segment.seconds(frame.time), frame.is_damaged)

    def finished(result: Result) -> tuple[Frame, Entry, av.VideoFrame | None]:
        """With a picture for the encoder, or with a PNG in its entry."""
        frame, before, restored = result
        assert frame.picture
        blur = asdict(restored.blur) if restored.blur else None
        entry = replace(entry_of(frame), blur=blur, source_bits=bits_of(frame.picture))
        if codec != "png":
            return frame, entry, work.converter.repainted(frame.picture, before, restored.image)
        still = Picture(upright(restored.image, work.orientation))
        return frame, replace(entry, data=png.encode(still, notice(restorer.sha256))), None

    for is_lost, frames in itertools.groupby(decode(segment), lambda frame: frame.picture is None):
        if is_lost:
            for frame in filter(work.is_wanted, frames):
                part.add(entry_of(frame))
            continue
        for frame, entry, picture in overlapped(finished, work.restored(frames)):
            if picture:
                encoder.add(entry, frame, picture)
            else:
                part.add(entry)
            yield frame.number
    part.end()


class Work:
    """Restores decoded frames: as a sequence if the model looks for motion, and otherwise one by one."""

    def __init__(self, restorer: Restorer, segment: Segment, options: Options) -> None:
        self.restorer, self.segment, self.converter = restorer, segment, Converter()
        self.options = replace(options, quality=options.quality or "fast")
        self.orientation = of_display_matrix(segment.track.display_matrix)

    def is_wanted(self, frame: Frame) -> bool:
        return self.options.spans(self.segment.seconds(frame.time), self.segment.seconds(frame.time))

    def restored(self, frames: Iterable[Frame]) -> Iterator[Result]:
        if self.options.motion or not self.restorer.generator.finds_motion:
            yield from overlapped(self.alone, filter(self.is_wanted, frames))
            return
        shots, every = map(self.shot_of, frames), ANCHOR_EVERY[str(self.options.quality)]
        for shot, before, restored in restored_in_sequence(shots, self.moving_parts, every):
            after = as_stored(presented(before, restored.image, self.options), self.orientation)
            yield shot.frame, as_stored(before, self.orientation), replace(restored, image=after)

    def alone(self, frame: Frame) -> Result:
        assert frame.picture
        before, interlaced = self.converter.pixels(frame.picture), frame.picture.interlaced_frame
        return frame, before, render(self.restorer, before, self.orientation, self.options, interlaced)

    def moving_parts(self, shot: Shot, pixels: np.ndarray, movement: Movement | None) -> Restored:
        """What serves many frames, an anchor or a held picture, always gets the best quality."""
        serves_many = not movement or (shot.is_anchor and not shot.is_interlaced)
        quality = "best" if serves_many else str(self.options.quality)
        return restore_scanned(
            self.restorer, pixels, self.orientation, shot.is_interlaced, None, quality, movement
        )

    def upright_pixels(self, picture: av.VideoFrame) -> np.ndarray:
        return np.ascontiguousarray(upright(self.converter.pixels(picture), self.orientation))

    def shot_of(self, frame: Frame) -> Shot:
        picture = frame.picture
        assert picture
        return Shot(
            frame,
            pixels=functools.partial(self.upright_pixels, picture),
            luma=np.ascontiguousarray(upright(self.converter.grey(picture), self.orientation)),
            is_interlaced=picture.interlaced_frame,
            worth=WORTH.get(picture.pict_type, 1),
            is_wanted=self.is_wanted(frame),
        )

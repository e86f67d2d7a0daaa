"""One segment of a video in, one restored part out."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import BinaryIO

import cv2
import numpy as np

from clearway.media.images import Picture, png
from clearway.media.orientation import of_display_matrix, upright
from clearway.media.video.colour import Converter, bits_of
from clearway.media.video.decoding import Frame, decode
from clearway.media.video.encoding import Encoder
from clearway.media.video.parts import Entry, PartWriter
from clearway.media.video.segments import Segment
from clearway.restoring.movement import SHRINK, with_movement
from clearway.restoring.options import Options
from clearway.restoring.overlap import overlapped
from clearway.restoring.records import notice
from clearway.restoring.rendering import render
from clearway.restoring.restorer import Restored, Restorer

Work = tuple[Frame, np.ndarray | None, np.ndarray | None]
"""A frame, its pixels, and what moves in it."""


def restore_segment(
    restorer: Restorer, segment: Segment, options: Options, codec: str, sink: BinaryIO
) -> Iterator[int]:
    """Writes the part to `sink`, yielding each frame's number on the way. `codec` is h264, vp9 or png."""
    part, converter = PartWriter(sink), Converter()
    encoder = Encoder(part, codec, options.lossless, segment.track.rate)
    orientation = of_display_matrix(segment.track.display_matrix)

    options = replace(options, quality=options.quality or "fast")
    follows_movement = restorer.generator.finds_motion and not options.motion

    def thumbnail(frame: Frame) -> np.ndarray | None:
        return converter.thumbnail(frame.picture, SHRINK) if frame.picture and follows_movement else None

    def wanted() -> Iterator[Work]:
        for frame, moving in with_movement(decode(segment), thumbnail):
            if options.spans(segment.seconds(frame.time), segment.seconds(frame.time)):
                yield frame, None if frame.picture is None else converter.pixels(frame.picture), moving

    def restore(work: Work) -> tuple[Frame, np.ndarray | None, Restored | None]:
        frame, before, moving = work
        if frame.picture is None or before is None:
            return frame, None, None
        moving = None if moving is None else cv2.resize(moving, before.shape[1::-1])
        return (
            frame,
            before,
            render(restorer, before, orientation, options, frame.picture.interlaced_frame, moving),
        )

    for frame, before, restored in overlapped(restore, wanted()):
        entry = Entry(frame.number, frame.time, frame.duration, segment.seconds(frame.time), frame.is_damaged)
        if frame.picture is None or before is None or restored is None:
            part.add(entry)
            continue
        entry.blur = asdict(restored.blur) if restored.blur else None
        entry.source_bits = bits_of(frame.picture)
        if codec == "png":
            still = Picture(upright(restored.image, orientation))
            part.add(replace(entry, data=png.encode(still, notice(restorer.sha256))))
        else:
            encoder.add(entry, frame, converter.repainted(frame.picture, before, restored.image))
        yield frame.number
    encoder.flush()
    part.end()

"""One segment of a video in, one restored part out."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import BinaryIO

from clearway.media.images import Picture, png
from clearway.media.orientation import of_display_matrix, upright
from clearway.media.video.colour import Converter, bits_of
from clearway.media.video.decoding import decode
from clearway.media.video.encoding import Encoder
from clearway.media.video.parts import Entry, PartWriter
from clearway.media.video.segments import Segment
from clearway.restoring.options import Options
from clearway.restoring.records import notice
from clearway.restoring.rendering import render
from clearway.restoring.restorer import Restorer


def restore_segment(
    restorer: Restorer, segment: Segment, options: Options, codec: str, sink: BinaryIO
) -> Iterator[int]:
    """Writes the part to `sink`, yielding each frame's number on the way. `codec` is h264, vp9 or png."""
    part, converter = PartWriter(sink), Converter()
    encoder = Encoder(part, codec, options.lossless, segment.track.rate)
    orientation = of_display_matrix(segment.track.display_matrix)
    for frame in decode(segment):
        seconds = segment.seconds(frame.time)
        if not options.spans(seconds, seconds):
            continue
        entry = Entry(frame.number, frame.time, frame.duration, seconds, frame.is_damaged)
        if frame.picture is None:
            part.add(entry)
            continue
        before = converter.pixels(frame.picture)
        restored = render(restorer, before, orientation, options, frame.picture.interlaced_frame)
        entry.blur, entry.source_bits = (
            asdict(restored.blur) if restored.blur else None,
            bits_of(frame.picture),
        )
        if codec == "png":
            still = Picture(upright(restored.image, orientation))
            part.add(replace(entry, data=png.encode(still, notice(restorer.sha256))))
        else:
            encoder.add(entry, frame, converter.repainted(frame.picture, before, restored.image))
        yield frame.number
    encoder.flush()
    part.end()

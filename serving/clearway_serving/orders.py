"""One image or one segment of a bulk run, checked and restored. `restoring/wire.py` has the format."""

import io
import threading

from clearway.errors import ClearwayError
from clearway.media.video.decoding import decoder_for
from clearway.media.video.segments import Segment
from clearway.restoring.footage import restore_segment
from clearway.restoring.restorer import Restorer
from clearway.restoring.wire import Order, pack
from clearway_serving.faults import Refusal
from clearway_serving.limits import Limits
from clearway_serving.messages import Result
from clearway_serving.stills import within_limits


def fill_order(
    restorer: Restorer, order: Order, data: bytes, limits: Limits, unwanted: threading.Event
) -> Result:
    if order.model_sha256 != restorer.sha256:
        raise Refusal("model_replaced", "its model is no longer the one that this run began with")
    if not order.segment:
        image, findings = within_limits(restorer, data, order.options, limits)
        return Result(pack(findings, image))
    size, segment = order.segment.track.decoder_settings, order.segment.with_data(data)
    limits.check_pictures(size.width * size.height, restorer.scale, order.options, len(segment.shown))
    # Before those that it shows, a segment holds at most as many frames as the last one showed.
    limits.check("max_frames", len(segment.packets) / 2, "frames")
    check_decoder(segment)
    part = io.BytesIO()
    for _ in restore_segment(restorer, segment, order.options, order.codec, part):
        if unwanted.is_set():
            raise Refusal("unavailable", "it was given up")
    return Result(part.getvalue())


def check_decoder(segment: Segment) -> None:
    """A local restore has these settings from FFmpeg itself. Here they are only the sender's word."""
    try:
        decoder_for(segment.track)
    except ValueError as error:
        raise ClearwayError(f"cannot set up the decoder {segment.track.codec} ({error})") from error

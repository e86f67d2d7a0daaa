"""Decodes a segment, and accounts for every frame in it: whole, damaged or lost."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from clearway.media.video.segments import Coded, Segment, Track
from clearway.media.video.source import MAX_FRAME_PIXELS, fraction


@dataclass
class Frame:
    number: int
    """Its place in the source, from 0."""
    time: int
    duration: int
    picture: av.VideoFrame | None
    """None where the frame is lost."""
    is_damaged: bool = True
    pixel_aspect: Fraction = Fraction(0)


def decoder_for(track: Track) -> av.VideoCodecContext:
    decoder = av.CodecContext.create(track.codec, "r")
    if not isinstance(decoder, av.VideoCodecContext):
        raise ValueError("it is not for video")
    for name, value in track.decoder_settings.items():
        setattr(decoder, name, value)
    decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    decoder.thread_count = 1  # with more, an error surfaces some packets after its cause
    return decoder


def decode(segment: Segment) -> Iterator[Frame]:
    """The frames in the order shown, and then those that could not be decoded."""
    track, decoder = segment.track, decoder_for(segment.track)
    first_size = decoder.width, decoder.height

    waiting = {at: packet for at, packet in enumerate(segment.packets) if packet.is_shown}
    times = sorted(packet.time for packet in waiting.values())
    timed = {packet.time for packet in waiting.values() if packet.time_is_its_own}
    # Where each frame has a time of its own, those after a lost one keep their numbers.
    places = {time: place for place, time in enumerate(times)} if len(timed) == len(times) else {}
    free = dict.fromkeys(range(len(times)))
    passed = 0
    following, in_fields = times[0], False
    for picture in pictures(decoder, segment.packets):
        if picture.pts is None:
            continue
        packet = segment.packets[picture.pts]
        time = packet.time if packet.time_is_its_own else following
        following = time + packet.duration  # frames that are not shown count too
        if not waiting.pop(picture.pts, None):
            continue
        if packet.is_key:  # what was coded before a keyframe is shown before it, or never
            passed = sum(at < picture.pts for at in waiting)
        place = (
            places[packet.time] if places else next(itertools.islice(free, min(passed, len(free) - 1), None))
        )
        del free[place]
        in_fields = in_fields or picture.interlaced_frame
        resized = (picture.width, picture.height) != first_size
        yield Frame(
            segment.first_frame + place,
            time if timed else times[place],
            packet.duration,
            picture,
            packet.is_corrupt or picture.is_corrupt or bool(picture.decode_error_flags),
            fraction(decoder.sample_aspect_ratio) if resized else track.pixel_aspect,
        )
    # Interlaced video may code each field in a packet of its own, so that half of them give no frame.
    if not (in_fields and abs(2 * len(free) - len(times)) <= 1):
        for place in free:
            yield Frame(segment.first_frame + place, times[place], 0, None)


def pictures(decoder: av.VideoCodecContext, packets: list[Coded]) -> Iterator[av.VideoFrame]:
    """Each picture's `pts` is the index of the packet that it came from."""
    for at, coded in enumerate([*packets, None]):
        try:
            yield from decoder.decode(packet_of(coded, at) if coded else None)
        except av.error.MemoryError:
            raise
        except av.FFmpegError:
            continue  # the packet's frame stays unaccounted for, and so is reported as lost


def packet_of(coded: Coded, pts: int) -> av.Packet:
    packet = av.Packet(len(coded.data))  # FFmpeg's own buffer, since decoders read into its padding
    packet.update(coded.data)
    packet.pts, packet.is_keyframe = pts, coded.is_key
    for kind, data in coded.side_data.items():
        side_data = PacketSideData(packet_sidedata_type_from_literal(kind), len(data))  # type: ignore[arg-type, call-arg]
        side_data.update(data)
        packet.set_sidedata(side_data)
    return packet

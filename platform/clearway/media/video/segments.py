"""Cuts a video into segments that each decode on their own, on any machine, without the file."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from clearway.media.video.source import Source, fraction

SEGMENT_FRAMES = 64
SEGMENT_BYTES = 16 << 20
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc", "chroma_sample_location")
DECODER_SETTINGS = ("extradata", "width", "height", "pix_fmt", "bits_per_coded_sample", "reorder_depth")
LASTING_SIDE_DATA = ("new_extradata", "palette")


@dataclass(frozen=True)
class Track:
    """What a container says about its video."""

    codec: str
    decoder_settings: dict[str, Any]
    tick_s: Fraction
    rate: Fraction
    pixel_aspect: Fraction
    display_matrix: list[int] | None

    @classmethod
    def of(cls, source: Source) -> "Track":
        stream, decoder = source.video, source.video.codec_context
        names = (*DECODER_SETTINGS, *COLOUR_TAGS, "field_order", "codec_tag")
        matrix = decoder.coded_side_data.get("display_matrix")
        return cls(
            decoder.name,
            {name: value for name in names if (value := getattr(decoder, name)) is not None},
            fraction(stream.time_base),
            source.rate,
            fraction(stream.sample_aspect_ratio),
            list(struct.unpack("9i", matrix)) if matrix else None,
        )


@dataclass(frozen=True)
class Coded:
    """One packet. Times are in the track's ticks."""

    data: bytes
    side_data: dict[str, bytes]
    time: int
    duration: int
    time_is_its_own: bool
    """If not, the packets' times are right as a set, and belong to the frames in the order shown."""
    is_key: bool
    is_corrupt: bool
    is_shown: bool


@dataclass(frozen=True)
class Segment:
    track: Track
    index: int
    first_frame: int
    origin: int
    """The time of the whole video's first frame."""
    packets: list[Coded]

    def seconds(self, time: int) -> float:
        return float((time - self.origin) * self.track.tick_s)

    @property
    def shown(self) -> list[Coded]:
        return [packet for packet in self.packets if packet.is_shown]


def cut(source: Source) -> Iterator[Segment]:
    """A segment ends at the first keyframe after SEGMENT_FRAMES frames or SEGMENT_BYTES bytes.

    Frames just after a keyframe may still refer to those before it (an open GOP, or a gradual
    refresh), so each segment starts with the previous group of pictures, which it does not show.
    """
    track, index, first_frame, origin = Track.of(source), 0, 0, None
    lead_in: list[Coded] = []
    for packets in runs(coded_packets(source, track)):
        if times := [packet.time for packet in packets if packet.is_shown]:
            origin = min(times) if origin is None else origin
            yield Segment(track, index, first_frame, origin, lead_in + packets)
            index, first_frame = index + 1, first_frame + len(times)
        last_key = max((at for at, packet in enumerate(packets) if packet.is_key), default=0)
        lead_in = [replace(packet, is_shown=False) for packet in packets[last_key:]]


def runs(packets: Iterator[Coded]) -> Iterator[list[Coded]]:
    run: list[Coded] = []
    size = 0
    for packet in packets:
        if packet.is_key and (len(run) >= SEGMENT_FRAMES or size >= SEGMENT_BYTES):
            yield run
            run, size = [], 0
        run.append(packet)
        size += len(packet.data)
    yield run


def coded_packets(source: Source, track: Track) -> Iterator[Coded]:
    """Raw streams have no times at all, and AVI has only the order of decoding."""
    period, following = max(round(1 / track.rate / track.tick_s), 1), 0
    own_times = None
    lasting: dict[str, bytes] = {}
    for packet in source.packets():
        if packet.stream_index != source.video.index:
            continue
        if own_times is None:
            own_times = packet.pts is not None and source.container.format.name != "avi"
        given = packet.pts if own_times else packet.dts
        time, duration = following if given is None else given, packet.duration or period
        following = time + duration
        side_data = {
            s.data_type: bytes(s) for s in packet.iter_sidedata() if s.data_type in LASTING_SIDE_DATA
        }
        lasting = lasting | side_data
        yield Coded(
            bytes(packet),
            lasting if packet.is_keyframe else side_data,  # decoding may start at any keyframe
            time,
            duration,
            own_times and given is not None,
            packet.is_keyframe,
            packet.is_corrupt,
            not packet.is_discard,
        )

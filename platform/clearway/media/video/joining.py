"""Lays restored parts end to end in one file, beside the source's own sound."""

import heapq
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.stream import Stream

from clearway.media.kinds import CONTAINERS
from clearway.media.video import containers
from clearway.media.video.encoding import Look
from clearway.media.video.parts import Entry
from clearway.media.video.segments import Track
from clearway.media.video.source import Source, fraction


def join(
    frames: Iterator[Entry],
    source: Source,
    file: Path,
    container: containers.Container,
    notice: str,
    span_s: tuple[float | None, float | None] = (None, None),
) -> None:
    """`frames` has at least one, and none that is lost. A clip, cut to `span_s`, starts at time 0."""
    first, track = next(frames), Track.of(source)
    first_s = first.time * track.tick_s
    is_clip = span_s != (None, None)
    start_s = first_s if is_clip else -math.inf
    end_s = math.inf if span_s[1] is None else first_s - first.seconds + span_s[1]
    options = containers.muxer_options(container, track)
    with av.open(file, "w", CONTAINERS[container.suffix], container_options=options) as output:
        streams = containers.add_streams(output, container, source, Look(**first.look or {}))
        output.metadata.update(containers.tags_for(container, source, notice))
        output.start_encoding()
        video = streams.pop(source.video.index)
        pictures = (packet_of(entry, video, track.tick_s) for entry in itertools.chain([first], frames))
        others = (
            packet
            for packet in carried_packets(source, streams, container.copies_sound)
            if seconds(packet) < end_s
            and seconds(packet) + (packet.duration or 1) * packet.time_base > start_s
        )
        last: dict[Stream, int] = {}
        for packet in heapq.merge(pictures, others, key=seconds):
            stream = output.streams[packet.stream_index]
            time = round((seconds(packet) - first_s * is_clip) / fraction(stream.time_base))
            packet.rescale_ts(stream.time_base)
            # A muxer refuses a time that repeats or goes back, and no frame may be lost to that.
            packet.pts = packet.dts = last[stream] = max(time, last.get(stream, time - 1) + 1)
            output.mux(packet)


def seconds(packet: av.Packet) -> Fraction:
    return (packet.pts or 0) * fraction(packet.time_base)


def packet_of(entry: Entry, stream: Stream, tick_s: Fraction) -> av.Packet:
    packet = av.Packet(entry.data)
    packet.stream, packet.time_base = stream, tick_s
    packet.pts, packet.duration, packet.is_keyframe = entry.time, entry.duration, entry.is_key
    return packet


def carried_packets(source: Source, streams: dict[int, Stream], copies: bool) -> Iterator[av.Packet]:
    following: dict[int, int] = {}
    for packet in source.packets():
        index = packet.stream_index
        if index not in streams:
            continue
        if packet.pts is None:
            packet.pts = following.get(index, 0) if packet.dts is None else packet.dts
        following[index] = packet.pts + (packet.duration or 0)
        if copies:
            packet.stream = streams[index]
            yield packet
        else:
            for sound in packet.decode():
                yield from streams[index].encode(sound)  # type: ignore[attr-defined]
    for stream in () if copies else streams.values():
        yield from (packet for packet in stream.encode(None) if packet.size)  # type: ignore[attr-defined]

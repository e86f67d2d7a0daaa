"""Chooses and opens a container for restored video, with everything else that the source holds."""

import io
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import av
from av.container import OutputContainer
from av.stream import Stream

from clearway.media.kinds import CONTAINERS, SPARE_CONTAINERS
from clearway.media.video.encoding import Look
from clearway.media.video.segments import Track
from clearway.media.video.source import Source

# This muxer takes any sound without complaint, but writes the rest so that nothing can read it.
MPEGTS_CODECS = {"aac", "aac_latm", "ac3", "dts", "eac3", "mp2", "mp3", "opus", "dvb_subtitle"}
STALE_TAGS = {"major_brand", "minor_version", "compatible_brands", "encoder", "ENCODER"}


@dataclass(frozen=True)
class Container:
    suffix: str
    copies_sound: bool = True
    """If not, the sound becomes FLAC and subtitles are left out."""

    @property
    def codec(self) -> str:
        return "vp9" if self.suffix == ".webm" else "h264"

    def carried(self, source: Source) -> list[Stream]:
        kinds = {"audio", "subtitle"} if self.copies_sound else {"audio"}
        # A sound track that never got a packet has no rate, and no container would take it.
        known = (
            s for s in source.container.streams if getattr(s.codec_context, "sample_rate", s.codec_context)
        )
        return [stream for stream in known if stream.type in kinds]


def choose(source: Source, wanted: str) -> Container:
    """The container with the `wanted` suffix if it can hold all of the source, or else one that can."""
    candidates = (Container(suffix) for suffix in (wanted, *SPARE_CONTAINERS) if suffix in CONTAINERS)
    return next((c for c in candidates if can_hold(c, source)), Container(".mkv", copies_sound=False))


def remarks(container: Container | None, source: Source, wanted: str) -> list[str]:
    """How the output will differ from what was asked for. With no container, only frames are wanted."""
    if not container:
        return []
    kept = {source.video.index, *(stream.index for stream in container.carried(source))}
    notes = [
        f"its {s.type} stream {s.index} is left out" for s in source.container.streams if s.index not in kept
    ]
    if container.suffix != wanted:
        notes.append(
            f"written as {container.suffix}, since {wanted or 'its own container'} cannot hold the result"
        )
    if not container.copies_sound:
        notes.append("its sound is stored as FLAC")
    return notes


def can_hold(container: Container, source: Source) -> bool:
    format, track = CONTAINERS[container.suffix], Track.of(source)
    codecs = {s.codec_context.codec.canonical_name for s in container.carried(source) if s.codec_context}
    if (
        (track.display_matrix and format in {"avi", "mpegts", "flv"})
        or (format == "avi" and source.container.format.name != "avi")  # it has a frame rate, not times
        or (format == "webm" and not track.decoder_settings.get("pix_fmt", "").startswith("yuv"))
        or (format == "mpegts" and not codecs <= MPEGTS_CODECS)
    ):
        return False
    with suppress(av.FFmpegError, ValueError), av.open(io.BytesIO(), "w", format) as trial:
        add_streams(trial, container, source, Look(container.codec, False, 16, 16, "yuv420p"))
        trial.start_encoding()
        return True
    return False


def add_streams(
    output: OutputContainer, container: Container, source: Source, look: Look
) -> dict[int, Stream]:
    """The output's streams, by the index of the source's."""
    track = Track.of(source)
    # This encoder never gets a picture. Set up like the parts' encoders, it gives the header for them.
    video = cast(av.VideoStream, output.add_stream(look.encoder_name, track.rate))
    look.configure(video.codec_context, track.rate)
    video.time_base = track.tick_s
    video.set_display_matrix(track.display_matrix)
    if look.interlaced:
        video.codec_context.field_order = source.video.codec_context.field_order
    streams: dict[int, Stream] = {source.video.index: video}
    for stream in container.carried(source):
        if isinstance(stream, av.AudioStream) and not container.copies_sound:
            sound = stream.codec_context
            streams[stream.index] = output.add_stream("flac", sound.sample_rate, layout=f"{sound.channels}c")
        else:
            streams[stream.index] = output.add_stream_from_template(stream, opaque=True)
    for index, stream in streams.items():
        stream.metadata.update(kept_tags(source.container.streams[index].metadata))
        stream.disposition = source.container.streams[index].disposition
    return streams


def kept_tags(tags: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if key not in STALE_TAGS}


def tags_for(container: Container, source: Source, notice: str) -> dict[str, str]:
    tags = kept_tags(source.container.metadata)
    comments = [tags.pop(key) for key in list(tags) if key.lower() == "comment"]
    tags["comment"] = "\n".join([*comments, notice])
    if CONTAINERS[container.suffix] == "mpegts":
        tags["service_provider"] = notice  # its only free text
    if container.suffix == ".avi" and "creation_time" in tags:
        tags.setdefault("date", tags["creation_time"])
    return tags


def muxer_options(container: Container, track: Track) -> dict[str, str]:
    """These keep the time of the first frame exactly."""
    timescale = {"movie_timescale": str(track.tick_s.denominator)}
    options = {"mpegts": {"mpegts_copyts": "1"}, "mp4": timescale, "mov": timescale}
    return options.get(CONTAINERS[container.suffix], {})

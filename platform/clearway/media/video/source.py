"""Opens a video safely, and reads its packets on one unbroken timeline."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from clearway.errors import ClearwayError
from clearway.media.storage import Location

MAX_FRAME_PIXELS = 8192 * 8192
SURE_PROBE_SCORE = 25
CLOCK_RESET_S = 0.1


class NotVideo(ClearwayError):
    """FFmpeg finds no moving pictures in the file."""


def fraction(ratio: av.AVRational) -> Fraction:
    """0 where FFmpeg does not know it."""
    return Fraction(ratio.num, ratio.den) if ratio else Fraction(0)


def open_container(file: BinaryIO) -> InputContainer:
    """FFmpeg gets an open file and no protocols, so nothing in the file can lead it to another."""
    return av.open(
        file,
        "r",
        # Guessed timestamps are wrong where frames are reordered; `segments` does without them.
        container_options={"protocol_whitelist": "none", "fflags": "-genpts"},
        options={"max_pixels": str(MAX_FRAME_PIXELS)},
    )


def looks_like_video(head: bytes) -> bool:
    """Judges a file whose name says nothing by its first bytes."""
    if head[4:8] in {b"ftyp", b"moov", b"mdat", b"wide"}:
        return True  # an MP4's index may be at its far end
    try:
        with open_container(io.BytesIO(head)) as container:
            is_still = container.format.name.endswith(("_pipe", "ico"))
            return (
                container.probe_score >= SURE_PROBE_SCORE and bool(container.streams.video) and not is_still
            )
    except av.FFmpegError:
        return False


@contextmanager
def open_video(file: Location) -> Iterator["Source"]:
    with file.errors("read"):
        reader = file.reader()
    with reader:
        with file.errors("read"):
            try:
                container = open_container(reader)
            except av.FFmpegError as error:
                raise NotVideo(f"not a readable video ({error.strerror})") from error
        with container:
            yield Source(file, container)


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise ClearwayError(f"frames of {width}×{height} are over the limit of {MAX_FRAME_PIXELS:,} pixels")


class Source:
    def __init__(self, file: Location, container: InputContainer) -> None:
        self.file, self.container = file, container
        moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not moving:
            raise NotVideo("there is no video in it")
        self.video = moving[0]
        if not self.video.codec_context:
            raise ClearwayError("FFmpeg has no decoder for its video")
        check_frame_size(self.video.codec_context.width, self.video.codec_context.height)
        self.rate = fraction(self.video.guessed_rate) or Fraction(25)
        self.start_s = self.end_s = Fraction(0)
        """The span of the packets read so far. Sound may start before 0, to prime its decoder."""
        self.broke_off = False

    def packets(self) -> Iterator[av.Packet]:
        """Where a recorder's clock starts again, all streams move on by one amount, and so stay in step."""
        may_reset = self.container.format.flags & av.format.Flags.ts_discont.value
        offsets_s = [Fraction(0)]
        clocks: dict[int, tuple[int, Fraction]] = {}  # for each stream, its count of resets and its last time
        for packet in self.readable_packets():
            stamp = packet.dts if packet.dts is not None else packet.pts
            if stamp is not None:
                tick_s = fraction(packet.time_base)
                time_s = stamp * tick_s
                resets, last_s = clocks.get(packet.stream_index, (len(offsets_s) - 1, time_s))
                resets += bool(may_reset and time_s < last_s - CLOCK_RESET_S)
                clocks[packet.stream_index] = resets, time_s
                if resets == len(offsets_s):
                    offsets_s.append(self.end_s - time_s)
                shift = round(offsets_s[resets] / tick_s)
                packet.pts, packet.dts = (None if t is None else t + shift for t in (packet.pts, packet.dts))
                latest = max(t for t in (packet.pts, packet.dts) if t is not None)
                self.start_s = min(self.start_s, latest * tick_s)
                self.end_s = max(self.end_s, (latest + (packet.duration or 0)) * tick_s)
            yield packet

    def readable_packets(self) -> Iterator[av.Packet]:
        with self.file.errors("read"):
            try:
                yield from (packet for packet in self.container.demux() if packet.size)
            except (av.InvalidDataError, av.EOFError):
                self.broke_off = True

    def ended_early(self) -> bool:
        """After the last packet: whether the file was cut short of what its header promises."""
        if self.container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration, but not its count
            promised_s = self.video.frames * float(self.video.time_base)
        elif self.container.duration_estimation_method == "stream":
            promised_s = (self.container.duration or 0) / av.time_base
        else:
            promised_s = 0
        return self.broke_off or 0 < self.end_s - self.start_s < promised_s - max(1.5 / self.rate, 0.1)

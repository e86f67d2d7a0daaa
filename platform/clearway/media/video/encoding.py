"""Encodes restored pictures so that separately made segments join into one stream."""

from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import cast

import av
from av.codec.context import Flags
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from clearway.media.video.colour import BT601, is_grey, is_rgb
from clearway.media.video.decoding import Frame
from clearway.media.video.parts import Entry, PartWriter
from clearway.media.video.segments import COLOUR_TAGS
from clearway.media.video.steadying import Steadier

H264_QP = 14
VP9_QUANTISER = 6
THREADS = 2
"""The count is fixed because it changes the encoder's choices."""


@dataclass(frozen=True)
class Look:
    """What is fixed for the life of one encoder. Values are plain, so that it can be stored."""

    codec: str
    """h264 or vp9."""
    lossless: bool
    width: int
    height: int
    layout: str
    interlaced: bool = False
    pixel_aspect: str = "0"
    color_range: int = 0
    colorspace: int = 2
    color_primaries: int = 2
    color_trc: int = 2
    chroma_sample_location: int = 0

    @classmethod
    def of(cls, frame: Frame, coded: av.VideoFrame, codec: str, lossless: bool) -> "Look":
        """The source's tags, even where they say nothing, since players guess from their absence."""
        source = frame.picture
        assert source is not None
        is_full = is_rgb(source) or is_grey(source) or "yuvj" in source.format.name
        return cls(
            codec,
            lossless,
            coded.width,
            coded.height,
            coded.format.name,
            source.interlaced_frame,
            str(frame.pixel_aspect),
            int(ColorRange.JPEG if is_full else source.color_range),
            0 if is_rgb(coded) else BT601 if is_rgb(source) else int(source.colorspace),
            int(source.color_primaries),
            int(source.color_trc),
            int(source.chroma_location) if "420" in coded.format.name else 0,
        )

    @property
    def encoder_name(self) -> str:
        return "libvpx-vp9" if self.codec == "vp9" else "libx264rgb" if self.layout == "rgb24" else "libx264"

    def configure(self, encoder: av.VideoCodecContext, rate: Fraction) -> None:
        encoder.width, encoder.height, encoder.pix_fmt = self.width, self.height, self.layout
        encoder.framerate, encoder.time_base = rate, 1 / rate
        encoder.sample_aspect_ratio = Fraction(self.pixel_aspect)
        encoder.thread_count, encoder.thread_type = THREADS, "SLICE"
        # Without B-frames, packets come in the order shown, and segments need only be laid end to end.
        encoder.max_b_frames = 0
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(self, tag))
        # A fixed quantiser: rate control would save its bits on what moves, which is the vehicle.
        if self.codec == "vp9":
            encoder.qmin = encoder.qmax = 0 if self.lossless else VP9_QUANTISER
            speed = {"deadline": "realtime", "cpu-used": "7", "lag-in-frames": "0"}
            encoder.options = {"crf": str(encoder.qmax), "lossless": str(int(self.lossless)), **speed}
        else:
            qp = 0 if self.lossless else H264_QP + 12 * self.layout.endswith("10le")
            speed = {"preset": "veryfast", "tune": "zerolatency"}
            encoder.options = {"qp": str(qp), "x264-params": "stitchable=1:psy=0", **speed}
            encoder.flags |= Flags.interlaced_dct | Flags.interlaced_me if self.interlaced else 0


class Encoder:
    """Writes pictures to a part. Where their size or kind changes, a new stream starts with them."""

    def __init__(self, part: PartWriter, codec: str, lossless: bool, rate: Fraction) -> None:
        self.part, self.codec, self.lossless, self.rate = part, codec, lossless, rate
        self.look: Look | None = None

    def add(self, entry: Entry, frame: Frame, coded: av.VideoFrame) -> None:
        look = Look.of(frame, coded, self.codec, self.lossless)
        if look != self.look:
            self.look, entry.look = look, asdict(look)
            self.context = cast(av.VideoCodecContext, av.CodecContext.create(look.encoder_name, "w"))
            look.configure(self.context, self.rate)
            self.steadier = None if self.lossless or is_rgb(coded) else Steadier(self.codec)
        if self.steadier:
            self.steadier.steady(coded)
        coded.pts, coded.time_base = self.context.frame_num, self.context.time_base
        coded.pict_type = PictureType.NONE  # or the encoder would copy the source's frame types
        (packet,) = self.context.encode(coded)  # neither encoder is allowed to look ahead
        if self.steadier:
            self.steadier.watch(packet)
        self.part.add(replace(entry, data=bytes(packet), is_key=packet.is_keyframe))

"""What a server and a bulk client send each other: a line that names the version, a line of JSON, then bytes.

    an Order, then an image file           →  Findings, then the restored file
    an Order, then its segment's packets   →  a part (`media/video/parts.py`)

Anyone may send an Order, so it holds only the fields named here, each within what FFmpeg can take.
"""

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from clearway.errors import ClearwayError
from clearway.media.video.segments import Coded, Segment, Track
from clearway.restoring.options import Options

START = b"clearway work, version 1\n"
LONGEST_JSON_BYTES = 16 << 20

Count = Annotated[int, Field(ge=0, lt=2**31)]
Tag = Annotated[int, Field(ge=0, le=512)]
Ticks = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Positive = Annotated[int, Field(gt=0, lt=2**31)]
Name = Annotated[str, Field(pattern=r"^[\w.-]{1,40}$")]
Header = TypeVar("Header", bound=BaseModel)


class Sent(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class SentDecoder(Sent):
    extradata: bytes | None = None
    width: Count
    height: Count
    pix_fmt: Name | None = None
    bits_per_coded_sample: Count | None = None
    reorder_depth: Tag | None = None
    color_range: Tag | None = None
    colorspace: Tag | None = None
    color_primaries: Tag | None = None
    color_trc: Tag | None = None
    chroma_sample_location: Tag | None = None
    field_order: Tag | None = None
    codec_tag: Annotated[str, Field(max_length=4)] | None = None


class SentTrack(Sent):
    codec: Name
    decoder_settings: SentDecoder
    tick_s: tuple[Positive, Positive]
    rate: tuple[Positive, Positive]
    pixel_aspect: tuple[Count, Positive]
    display_matrix: Annotated[list[int], Field(min_length=9, max_length=9)] | None


class SentPacket(Sent):
    data: Count
    """How many bytes it has."""
    side_data: dict[Literal["new_extradata", "palette"], bytes]
    time: Ticks
    duration: Ticks
    time_is_its_own: bool
    is_key: bool
    is_corrupt: bool
    is_shown: bool


class SentSegment(Sent):
    track: SentTrack
    index: Count
    first_frame: Count
    origin: Ticks
    packets: list[SentPacket] = Field(fail_fast=True)

    @classmethod
    def of(cls, segment: Segment) -> "SentSegment":
        track = {
            name: value.as_integer_ratio() if isinstance(value, Fraction) else value
            for name, value in vars(segment.track).items()
        }
        packets = [vars(packet) | {"data": len(packet.data)} for packet in segment.packets]
        return cls.model_validate(vars(segment) | {"track": track, "packets": packets})

    def with_data(self, data: bytes) -> Segment:
        if sum(packet.data for packet in self.packets) != len(data):
            raise ClearwayError("the packets are not as long as the order says")
        if not any(packet.is_shown for packet in self.packets):
            raise ClearwayError("the segment has no frame to show")
        track: dict[str, Any] = {"display_matrix": None} | {
            name: Fraction(*value) if isinstance(value, tuple) else value
            for name, value in self.track.model_dump(exclude_none=True).items()
        }
        file = io.BytesIO(data)
        packets = [
            Coded(file.read(packet.data), **packet.model_dump(exclude={"data"})) for packet in self.packets
        ]
        return Segment(Track(**track), self.index, self.first_frame, self.origin, packets)


class Order(Sent):
    model_sha256: str
    """The model that the client's records will name. A server that has another refuses the order."""
    options: Options
    segment: SentSegment | None = None
    codec: Literal["h264", "vp9", "png"] = "h264"

    @field_validator("options")
    @classmethod
    def _as_if_typed(cls, options: Options) -> Options:
        if options.region and (min(options.region) < 0 or min(options.region[2:]) < 1):
            raise ValueError("the region is empty, or starts outside the picture")
        if options.motion and not 0 <= options.motion.length_px < 1000:
            raise ValueError("a motion is from 0 to 999 pixels long")
        return options


class ServedModel(BaseModel):
    name: str = Field(description="Its name in URLs.")
    recipe: str = Field(description="Its name in records.")
    sha256: str
    scale: int = Field(description="Output pixels per input pixel, along each side.")
    versions: dict[str, str] = Field(description="Of Clearway and the libraries that run it.")


class Fault(BaseModel):
    """The body of every error."""

    code: str = Field(description="The kind of fault, for programs.", examples=["too_large"])
    message: str = Field(description="Its cause, for people.")


def pack(header: BaseModel, *data: bytes) -> bytes:
    return b"".join([START, header.model_dump_json().encode(), b"\n", *data])


def unpack(kind: type[Header], message: bytes) -> tuple[Header, bytes]:
    end = message.find(b"\n", len(START), LONGEST_JSON_BYTES)
    if not message.startswith(START) or end < 0:
        raise ClearwayError(f"not a whole message that starts with '{START.decode().strip()}'")
    try:
        return kind.model_validate_json(message[len(START) : end]), message[end + 1 :]
    except ValidationError as error:
        raise ClearwayError(first_fault(error.errors())) from error


def first_fault(faults: Sequence[Any]) -> str:
    """Of those that Pydantic found."""
    fault = faults[0]
    place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause

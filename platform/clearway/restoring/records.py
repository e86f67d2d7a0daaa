"""The record of one output: what it was made from, how, and what was found on the way."""

import hashlib
import json
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel, Field

import clearway
from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.motion import Blur

FORMAT_VERSION = 1


class Origin(BaseModel):
    name: str
    sha256: str


class FoundBlur(BaseModel):
    frame: int
    """Or the page, in an image."""
    length_px: float
    angle_deg: float
    confidence: float
    area_share: float


class Damage(BaseModel):
    frame: int
    seconds: float
    state: Literal["concealed", "lost", "truncated"]


class Findings(BaseModel):
    frames: int = 0
    blur: list[FoundBlur] = Field(default_factory=list)
    """For a video, the strongest in each segment."""
    damaged_frames: list[Damage] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @staticmethod
    def of_pages(blurs: list[Blur | None]) -> "Findings":
        found = [FoundBlur(frame=page, **asdict(blur)) for page, blur in enumerate(blurs) if blur]
        return Findings(frames=len(blurs), blur=found)


class Record(Findings):
    version: int = FORMAT_VERSION
    created: str
    notice: str
    source: Origin
    model: Origin
    outputs: dict[str, str] = Field(min_length=1)
    """The SHA-256 of each file, by its name in the output's folder. Only frames as PNG are more than one."""
    settings: dict[str, Any]
    versions: dict[str, str]

    def to_bytes(self) -> bytes:
        fields = self.model_dump()
        ordered = {key: fields[key] for key in sorted(fields, key=lambda key: key in Findings.model_fields)}
        # A file's name need not be UTF-8. Its stray bytes become JSON escapes, which read back the same.
        return json.dumps(ordered, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def strongest(blurs: list[FoundBlur]) -> list[FoundBlur]:
    """One of them, if there are any."""
    return sorted(blurs, key=lambda blur: blur.confidence * blur.area_share)[-1:]


def notice(model_sha256: str) -> str:
    """What every output says about itself. ASCII, since some formats take nothing else."""
    return (
        f"Processed by a neural network (Clearway {clearway.__version__}, model {model_sha256[:12]}). "
        "Restored detail is an estimate: a lead, not proof."
    )


def digest(value: object) -> str:
    """A short name for bytes, or for anything that JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:16]


def read_record(file: Location) -> Record:
    """A record's name starts with the digest of its content, which shows up damage and casual edits."""
    data = file.read_bytes()
    try:
        fields = json.loads(data)
        if fields["version"] > FORMAT_VERSION:
            raise ClearwayError("its record was written by a newer Clearway; upgrade to read it")
        record = Record.model_validate(fields)
    except (ValueError, TypeError, KeyError) as error:
        raise ClearwayError("its record is damaged") from error
    if not file.name.startswith(digest(data)) or any("/" in name for name in record.outputs):
        raise ClearwayError("its record has been changed")
    return record

"""What a user may ask of a restore, beyond the model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from clearway.errors import ClearwayError
from clearway.media.kinds import CONTAINERS, IMAGE_FORMATS
from clearway.motion import Motion


class Region(NamedTuple):
    """In pixels of the source as it is shown, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Options:
    format: str | None = None
    """A suffix. An image's applies to images and a container's to videos; `.png` applies to both."""
    start_s: float | None = None
    end_s: float | None = None
    region: Region | None = None
    motion: Motion | None = None
    lossless: bool = False
    compare: bool = False
    quality: str | None = None
    """`fast` or `best`. By default stills get the best, and video the fast."""

    def __post_init__(self) -> None:
        if self.quality is not None:
            check_quality(self.quality)
        if self.format and self.format not in IMAGE_FORMATS | CONTAINERS:
            known = ", ".join(sorted(suffix[1:] for suffix in IMAGE_FORMATS | CONTAINERS))
            raise ClearwayError(f"Unknown format '{self.format[1:]}'; choose from {known}")
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise ClearwayError("--end must come after --start")

    def spans(self, first_s: float, last_s: float) -> bool:
        """Whether any moment from `first_s` to `last_s` is at or after the start, and before the end."""
        return last_s >= (self.start_s or -math.inf) and first_s < (self.end_s or math.inf)


def check_quality(quality: str) -> None:
    if quality not in {"fast", "best"}:
        raise ClearwayError(f"--quality is fast or best, not '{quality}'")

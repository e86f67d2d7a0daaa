"""How much one request may ask for, judged from headers alone."""

from pydantic import Field, PositiveInt

from clearway.restoring.options import Options
from clearway.settings import Settings
from clearway_serving.environment import LARGEST_MESSAGE_BYTES
from clearway_serving.faults import Refusal

MEGA = 10**6
PATIENCE_S = 1800
"""For one request, from the end of its upload."""


class Limits(Settings):
    max_megabytes: int = Field(default=200, gt=0, le=LARGEST_MESSAGE_BYTES // MEGA)
    max_megapixels: PositiveInt = 100
    max_frames: PositiveInt = 1800
    max_clip_megapixels: PositiveInt = 4000
    max_requests: PositiveInt = 64

    def check(self, name: str, amount: float, unit: str) -> None:
        if amount > (most := getattr(self, name)):
            setting = name.replace("_", "-")
            raise Refusal("too_large", f"it is over this server's limit of {most:,} {unit} ({setting})")

    def check_body(self, size: int) -> None:
        self.check("max_megabytes", size / MEGA, "MB")

    def check_pictures(self, pixels: int, scale: int, options: Options, frames: int = 1) -> None:
        """`pixels` are those of one frame. What counts is the larger of the source and the result."""
        kept = min(pixels, options.region.width * options.region.height) if options.region else pixels
        megapixels = max(pixels, kept * scale**2) / MEGA
        when = f" after upscaling ×{scale}" * (kept * scale**2 > pixels)
        self.check("max_megapixels", megapixels, f"megapixels{when}")
        self.check("max_frames", frames, "frames")
        self.check("max_clip_megapixels", frames * megapixels, f"megapixels in all frames{when}")

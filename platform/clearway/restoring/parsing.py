"""Options as a person types them, on the command line or in a URL."""

import re
from typing import Any

from clearway.errors import ClearwayError
from clearway.motion import Motion
from clearway.restoring.options import Options, Region


def parse_options(
    format: str | None,
    start: str | None,
    end: str | None,
    region: str | None,
    motion: str | None,
    **plain: Any,
) -> Options:
    """`plain` are the fields that need no parsing."""
    return Options(
        format=None if format is None else f".{format.lower().removeprefix('.')}",
        start_s=None if start is None else parse_time(start),
        end_s=None if end is None else parse_time(end),
        region=None if region is None else parse_region(region),
        motion=None if motion is None else parse_motion(motion),
        **plain,
    )


def parse_time(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise ClearwayError(f"A time is seconds, MM:SS or HH:MM:SS, such as 1:05.5, not '{text}'")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def parse_region(text: str) -> Region:
    if not re.fullmatch(r"\d+, *\d+(, *0*[1-9]\d*){2}", text):
        raise ClearwayError(
            f"--region takes X,Y,WIDTH,HEIGHT in pixels, such as 600,400,320,128, not '{text}'"
        )
    return Region(*map(int, text.split(",")))


def parse_motion(text: str) -> Motion:
    if not re.fullmatch(r"\d{1,3}(\.\d*)?, *[-+]?\d+\.?\d*", text):
        raise ClearwayError(
            f"--motion takes LENGTH,ANGLE in pixels and degrees, such as 15,-10, not '{text}'"
        )
    return Motion(*map(float, text.split(",")))

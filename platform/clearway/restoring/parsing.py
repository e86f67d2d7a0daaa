"""Options as a person types them, on the command line or in a URL."""

from typing import Any

from clearway.restoring.options import Options, parse_motion, parse_region, parse_time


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

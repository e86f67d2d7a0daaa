"""A part is a restored segment as stored: for each frame, a line of JSON and then its coded bytes.

A container would round the times, and has no place for lost frames or for what the model found.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from clearway.errors import ClearwayError

START = b"clearway part, version 1\n"
END = b"end\n"


class BrokenPart(ClearwayError):
    pass


@dataclass
class Entry:
    number: int
    time: int
    """In the track's ticks, as is the duration."""
    duration: int
    seconds: float
    """Since the video's first frame."""
    is_damaged: bool
    source_bits: int = 8
    blur: dict[str, float] | None = None
    look: dict[str, Any] | None = None
    """Given where an encoder starts."""
    is_key: bool = True
    data: bytes = b""
    """Empty where the frame is lost."""


class PartWriter:
    def __init__(self, sink: BinaryIO) -> None:
        self.sink = sink
        sink.write(START)

    def add(self, entry: Entry) -> None:
        self.sink.write(json.dumps(vars(entry) | {"data": len(entry.data)}).encode() + b"\n" + entry.data)

    def end(self) -> None:
        self.sink.write(END)


def read_part(file: BinaryIO) -> Iterator[Entry]:
    try:
        if file.readline() != START:
            raise ValueError("unknown version")
        while (line := file.readline()) != END:
            fields = json.loads(line)
            yield Entry(**fields | {"data": file.read(fields["data"])})
    except (ValueError, TypeError, KeyError) as error:
        raise BrokenPart("a saved part of it was damaged; run the command again") from error

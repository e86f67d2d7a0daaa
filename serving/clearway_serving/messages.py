"""What passes between the gateway and a model's replicas. Importing it needs no PyTorch."""

import posixpath
from dataclasses import dataclass

from clearway.restoring.options import Options
from clearway.restoring.records import Record
from clearway.restoring.wire import ServedModel
from clearway_serving.environment import LARGEST_MESSAGE_BYTES
from clearway_serving.faults import Refusal


@dataclass
class Upload:
    data: bytes
    name: str
    """The sender's text. It is never part of a path."""
    options: Options
    is_preview: bool = False
    """The model is to leave it as it is."""

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    def output_name(self, suffix: str) -> str:
        return self.name if suffix == self.suffix else posixpath.splitext(self.name)[0] + suffix


@dataclass
class Result:
    data: bytes
    media_type: str = "application/octet-stream"
    record: Record | None = None
    """A bulk client writes its own."""

    def __post_init__(self) -> None:
        if len(self.data) > LARGEST_MESSAGE_BYTES:
            raise Refusal("too_large", f"its result is over {LARGEST_MESSAGE_BYTES / 1e9:g} GB")


@dataclass
class Answer:
    model: ServedModel
    """The one that did the work, which during a replacement may be the old or the new."""
    result: Result | Refusal
    working_s: float = 0
    batch_size: int = 1

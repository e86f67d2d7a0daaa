"""What one run is to do, in values that can go to other machines."""

import functools
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from clearway.media.storage import Location
from clearway.restoring.options import Options
from clearway.restoring.records import digest


@dataclass(frozen=True)
class Job:
    """Everything but the source that decides an output."""

    model_name: str
    model_sha256: str
    options: Options

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """As a record reads back."""
        return dict(json.loads(json.dumps(asdict(self.options))))

    @functools.cached_property
    def key(self) -> str:
        return digest([self.model_sha256, self.settings])


@dataclass(frozen=True)
class Task:
    """One source. Its outputs are named by `target` and an ending, which is mostly empty."""

    job: Job
    source: Location
    stamp: str
    target: Location
    taken: frozenset[str] = frozenset()
    """The names of other sources' outputs that an ending could run into."""
    is_alone: bool = False
    """The user named this file, and not a folder that holds it."""

    def output(self, ending: str) -> Location:
        return Location(self.target.uri + ending)


State = Literal["restored", "already done", "skipped", "failed"]


@dataclass
class Outcome:
    task: Task
    state: State
    remarks: list[str] = field(default_factory=list)
    output: Location | None = None
    is_outage: bool = False


@dataclass
class Advance:
    """A share of a video has been restored."""

    task: Task
    share: float
    note: str

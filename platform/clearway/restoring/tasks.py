"""What one run is to do, in values that can go to other machines."""

import datetime
import functools
import importlib.metadata
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import clearway
from clearway.media.storage import Location
from clearway.restoring.options import Options
from clearway.restoring.records import Findings, Origin, Record, digest, notice


@functools.cache
def versions() -> dict[str, str]:
    libraries = ("torch", "av", "pillow", "imagecodecs")
    return {"clearway": clearway.__version__} | {name: importlib.metadata.version(name) for name in libraries}


@dataclass(frozen=True)
class Job:
    """Everything but the source that decides an output."""

    model_name: str
    model_sha256: str
    options: Options
    server_versions: dict[str, str] | None = field(default=None, hash=False)

    @property
    def versions(self) -> dict[str, str]:
        """Of the software that runs the model."""
        return self.server_versions or versions()

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """As a record reads back."""
        return dict(json.loads(json.dumps(asdict(self.options))))

    @functools.cached_property
    def key(self) -> str:
        return digest([self.model_sha256, self.settings])

    def record(self, source: Origin, outputs: dict[str, str], findings: Findings) -> Record:
        return Record(
            created=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            notice=notice(self.model_sha256),
            source=source,
            model=Origin(name=self.model_name, sha256=self.model_sha256),
            outputs=outputs,
            settings=self.settings,
            versions=self.versions,
            **dict(findings),
        )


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

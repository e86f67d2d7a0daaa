"""What `--model` names: a model, a baseline, or what another tool made of the inputs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from clearway.catalogue import RUN_MODEL, SHIPPED
from clearway.errors import ClearwayError
from clearway.evaluation.cases import Case
from clearway.media.kinds import MEDIA_SUFFIXES
from clearway.media.storage import Location
from clearway.motion import Motion

BASELINES = ("bicubic", "l0", "l0-linear", "wiener", "wiener-linear")


class Candidate(Protocol):
    name: str

    def __call__(self, case: Case) -> tuple[np.ndarray, float | None]:
        """The restored image, and the seconds that it took."""


@dataclass
class Stored:
    """Images that exist already, so their time is not known."""

    name: str
    source: Location

    def __call__(self, case: Case) -> tuple[np.ndarray, float | None]:
        return case.outputs[self.source], None


def candidate(name: str, motion: Motion | None, device: str | None) -> Candidate:
    if name not in (*SHIPPED, *BASELINES) and holds_pictures(Location.of(name)):
        return Stored(name, Location.of(name))
    from clearway.evaluation import computed  # finished outputs are scored without waiting for PyTorch

    return computed.baseline(name, motion, device) if name in BASELINES else computed.model(name, device)


def holds_pictures(source: Location) -> bool:
    if source.is_dir():
        return not (source / RUN_MODEL).exists()
    if not source.exists():
        raise ClearwayError(
            f"No model or outputs at '{source}'; give a model file, a run's folder, another tool's outputs "
            f"or one of {', '.join([*SHIPPED, *BASELINES])}"
        )
    return source.suffix in MEDIA_SUFFIXES

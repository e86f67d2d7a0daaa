"""What `--model` names: a model, a baseline, or what another tool made of the inputs."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import clearway
from clearway.errors import ClearwayError
from clearway.evaluation.baselines.bicubic import Bicubic
from clearway.evaluation.baselines.l0 import L0
from clearway.evaluation.baselines.light import InLinearLight
from clearway.evaluation.baselines.wiener import Wiener
from clearway.evaluation.cases import Case, size
from clearway.media.kinds import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from clearway.media.storage import Location
from clearway.motion import Motion
from clearway.networks.contract import Generator
from clearway.restoring.restorer import Restorer
from clearway.weights import RUN_MODEL, SHIPPED

DECONVOLVERS = ("l0", "l0-linear", "wiener", "wiener-linear")


@dataclass
class Stored:
    """Images that exist already, so their time is not known."""

    name: str
    source: Location

    def __call__(self, case: Case) -> tuple[np.ndarray, float | None]:
        return case.outputs[self.source], None


@dataclass
class Computed:
    name: str
    restorer_for_scale: Callable[[int], Restorer]

    def __call__(self, case: Case) -> tuple[np.ndarray, float | None]:
        """The restored image, and the seconds that it took."""
        restorer = self.restorer_for_scale(case.scale)
        if restorer.scale != case.scale:
            raise ClearwayError(
                f"Model {self.name} is ×{restorer.scale}, but {case.name} needs ×{case.scale} "
                f"({size(case.input)} to {size(case.target)}); choose another --model"
            )
        start = time.perf_counter()
        return restorer(case.input), time.perf_counter() - start


Candidate = Stored | Computed


def candidate(name: str, motion: Motion | None, device: str | None) -> Candidate:
    if name == "bicubic":
        return Computed(name, functools.cache(lambda scale: Restorer(Bicubic(scale), name, device=device)))
    if name in DECONVOLVERS:
        restorer = Restorer(deconvolver(name, motion), name, device=device)
    elif name not in SHIPPED and holds_pictures(Location.of(name)):
        return Stored(name, Location.of(name))
    else:
        restorer = clearway.load(name, device)
    return Computed(name, lambda scale: restorer)


def deconvolver(name: str, motion: Motion | None) -> Generator:
    if name.endswith("-linear"):
        return InLinearLight(deconvolver(name.removesuffix("-linear"), motion))
    if name == "l0":
        return L0()
    if not motion:
        raise ClearwayError("The Wiener filter needs the blur; give it as --motion LENGTH,ANGLE")
    return Wiener(motion)


def holds_pictures(source: Location) -> bool:
    if source.is_dir():
        return not (source / RUN_MODEL).exists()
    if not source.exists():
        raise ClearwayError(
            f"No model or outputs at '{source}'; give a model file, a run's folder, another tool's outputs "
            f"or one of {', '.join([*SHIPPED, 'bicubic', *DECONVOLVERS])}"
        )
    return source.suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES

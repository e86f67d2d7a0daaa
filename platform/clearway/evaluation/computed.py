"""The candidates that have to be run: models and baselines."""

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
from clearway.motion import Motion
from clearway.networks.contract import Generator
from clearway.restoring.restorer import Restorer


@dataclass
class Computed:
    name: str
    restorer_for_scale: Callable[[int], Restorer]

    def __call__(self, case: Case) -> tuple[np.ndarray, float | None]:
        restorer = self.restorer_for_scale(case.scale)
        if restorer.scale != case.scale:
            raise ClearwayError(
                f"Model {self.name} is ×{restorer.scale}, but {case.name} needs ×{case.scale} "
                f"({size(case.input)} to {size(case.target)}); choose another --model"
            )
        start = time.perf_counter()
        return restorer(case.input), time.perf_counter() - start


def model(name: str, device: str | None) -> Computed:
    restorer = clearway.load(name, device)
    return Computed(name, lambda scale: restorer)


def baseline(name: str, motion: Motion | None, device: str | None) -> Computed:
    if name == "bicubic":
        return Computed(name, functools.cache(lambda scale: Restorer(Bicubic(scale), name, device=device)))
    restorer = Restorer(deconvolver(name, motion), name, device=device)
    return Computed(name, lambda scale: restorer)


def deconvolver(name: str, motion: Motion | None) -> Generator:
    if name.endswith("-linear"):
        return InLinearLight(deconvolver(name.removesuffix("-linear"), motion))
    if name == "l0":
        return L0()
    if not motion:
        raise ClearwayError("The Wiener filter needs the blur; give it as --motion LENGTH,ANGLE")
    return Wiener(motion)

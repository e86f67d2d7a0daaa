"""One input, its target and other tools' outputs, checked to be of sizes that can be compared."""

from dataclasses import dataclass

import numpy as np

from clearway.errors import ClearwayError
from clearway.evaluation.pairing import Pictures
from clearway.media.storage import Location


def size(image: np.ndarray) -> str:
    return f"{image.shape[1]}×{image.shape[0]}"


@dataclass
class Case:
    name: str
    input: np.ndarray
    target: np.ndarray
    scale: int
    outputs: dict[Location, np.ndarray]
    """By source, at the target's size. The input's pixels are repeated, which adds nothing to them."""

    @classmethod
    def of(cls, name: str, pictures: Pictures, inputs: Location, targets: Location) -> "Case":
        (input_name, degraded), (target_name, target) = pictures[inputs], pictures[targets]
        scale = max(min(target.shape[axis] // degraded.shape[axis] for axis in (0, 1)), 1)
        height, width = len(degraded) * scale, degraded.shape[1] * scale
        # A reduction drops the last few rows and columns of a side that it does not divide.
        if not (0 <= len(target) - height < scale and 0 <= target.shape[1] - width < scale):
            raise ClearwayError(
                f"{target_name} is {size(target)}, not a multiple of {input_name}, which is {size(degraded)}"
            )
        for source, (label, image) in pictures.items():
            if source != inputs and image.shape[:2] not in {(height, width), target.shape[:2]}:
                raise ClearwayError(f"{label} is {size(image)}, but its target is {size(target)}")
        outputs = {source: image[:height, :width] for source, (_, image) in pictures.items()}
        outputs[inputs] = degraded.repeat(scale, 0).repeat(scale, 1) if scale > 1 else degraded
        return cls(name, degraded, outputs[targets], scale, outputs)

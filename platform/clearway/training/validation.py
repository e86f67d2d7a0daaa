"""Scores a generator on the held-out split, through the same Restorer that users run."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from clearway.data.contract import Pair
from clearway.data.crops import Scene
from clearway.evaluation.metrics import psnr, ssim
from clearway.restoring.restorer import Restorer
from clearway.training.run import Run

SIZE_PX = 256
MOST = 64
PICTURED = 6


@dataclass
class Validation:
    scores: dict[str, float]
    picture: np.ndarray
    """Rows of input, result and target."""


def validation_pairs(run: Run) -> list[Pair]:
    """The same every time: a crop around each image's first box, or else its centre."""
    dataset, rng = run.dataset, np.random.default_rng(0)
    examples = (example for shard in dataset.manifest.validation for example in dataset.read(shard))
    pairs = []
    for scene in map(Scene.of, itertools.islice(examples, MOST)):
        x, y, w, h = scene.boxes[0] if scene.boxes else (0, 0, *scene.sharp.shape[1::-1])
        size_px = min(SIZE_PX, max(min(scene.sharp.shape[:2]) // 16 * 16, run.recipe.crops.size_px))
        pair = scene.pair(size_px, np.array([y + h // 2, x + w // 2]), run.recipe.degradation, rng)
        if not np.array_equal(pair.degraded, pair.sharp):  # its unbounded PSNR would swamp the mean
            pairs.append(pair)
    return pairs


def validate(restorer: Restorer, pairs: list[Pair]) -> Validation:
    scores, columns = [], []
    for pair in pairs:
        before = cv2.resize(pair.degraded, pair.sharp.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        after = restorer(pair.degraded)
        scores.append((psnr(after, pair.sharp), ssim(after, pair.sharp), psnr(before, pair.sharp)))
        if len(columns) < PICTURED:
            lacking = ((0, SIZE_PX - len(after)), (0, SIZE_PX - after.shape[1]), (0, 0))
            columns.append(np.vstack([np.pad(image, lacking) for image in (before, after, pair.sharp)]))
    means = np.mean(scores, 0).round(4).tolist()
    return Validation(dict(zip(("psnr", "ssim", "input_psnr"), means, strict=True)), np.hstack(columns))

"""Scores a generator on the held-out split, through the same Restorer that users run."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from clearway.data.contract import Pair
from clearway.data.crops import Scene
from clearway.errors import ClearwayError
from clearway.evaluation.metrics import psnr, ssim
from clearway.evaluation.plates import CONFIDENT, marks
from clearway.evaluation.reader import PlateReader
from clearway.networks.vgg import Vgg, VggSettings
from clearway.restoring.restorer import Restorer
from clearway.training.run import Run

SIZE_PX = 256
PERCEPTUAL_PX = 96
MOST = 64
PICTURED = 6
SHORTEST_PLATE = 4


@dataclass
class Validation:
    scores: dict[str, float]
    picture: np.ndarray
    """Rows of input, result and target."""


class Validator:
    """Holds the same pairs every time: a crop around each image's first box, or else its centre."""

    def __init__(self, run: Run) -> None:
        dataset, recipe, rng = run.dataset, run.validate_like or run.recipe, np.random.default_rng(0)
        self.perceptual = "perceptual" in run.extra_scores
        self.pairs: list[Pair] = []
        self.plates: dict[int, tuple[tuple[slice, ...], str]] = {}
        examples = (example for shard in dataset.manifest.validation for example in dataset.read(shard))
        for scene in map(Scene.of, itertools.islice(examples, MOST)):
            x, y, w, h = scene.boxes[0] if scene.boxes else (0, 0, *scene.sharp.shape[1::-1])
            size_px = min(SIZE_PX, max(max(scene.sharp.shape[:2]) // 16 * 16, recipe.crops.size_px))
            pair, corner = scene.pair(size_px, np.array([y + h // 2, x + w // 2]), recipe.degradation, rng)
            if np.array_equal(pair.degraded, pair.sharp):  # its unbounded PSNR would swamp the mean
                continue
            if "plates" in run.extra_scores:
                self.note_plate(pair.sharp, (y, x) - corner, (h, w))
            self.pairs.append(pair)
        if "plates" in run.extra_scores and not self.plates:
            raise ClearwayError(
                "No plate can be read in the sharp validation images; prepare them with --boxes"
            )

    @functools.cached_property
    def reader(self) -> PlateReader:
        return PlateReader()

    @functools.cached_property
    def vgg(self) -> Vgg:
        return VggSettings(depth=16, layer="relu3_3").build()

    def note_plate(self, sharp: np.ndarray, start: np.ndarray, extent: tuple[int, int]) -> None:
        """The recogniser's confident reading of the sharp plate stands for its text."""
        box = tuple(map(slice, start.clip(0), (start + extent).clip(0)))
        if sharp[box].size:
            text, confidence = self.reader(sharp[box])
            if confidence >= CONFIDENT and len(text) >= SHORTEST_PLATE:
                self.plates[len(self.pairs)] = box, text

    def __call__(self, restorer: Restorer) -> Validation:
        scores: dict[str, list[float]] = defaultdict(list)
        columns: list[np.ndarray] = []
        for index, pair in enumerate(self.pairs):
            before = cv2.resize(pair.degraded, pair.sharp.shape[1::-1], interpolation=cv2.INTER_CUBIC)
            after = restorer(pair.degraded)
            scores["psnr"].append(psnr(after, pair.sharp))
            scores["ssim"].append(ssim(after, pair.sharp))
            scores["input_psnr"].append(psnr(before, pair.sharp))
            if self.perceptual:
                scores["perceptual"].append(self.perceptual_distance(after, pair.sharp))
            if index in self.plates:
                box, text = self.plates[index]
                reading = marks(text, *self.reader(after[box]))
                scores["plates"].append(reading["read"])
                scores["confident_wrong"].append(reading["confident_wrong"])
                scores["plates_net"].append(reading["read"] - reading["confident_wrong"])
            if index < PICTURED:
                lacking = ((0, SIZE_PX - len(after)), (0, SIZE_PX - after.shape[1]), (0, 0))
                columns.append(np.vstack([np.pad(image, lacking) for image in (before, after, pair.sharp)]))
        means = {name: round(float(np.mean(values)), 4) for name, values in scores.items()}
        return Validation(means, np.hstack(columns))

    @torch.no_grad()
    def perceptual_distance(self, *images: np.ndarray) -> float:
        """The squared distance between unit-length VGG16 features at the centre. No recipe rescales it."""
        top, left = (max((side - PERCEPTUAL_PX) // 2, 0) for side in images[0].shape[:2])
        centres = np.stack(images)[:, top : top + PERCEPTUAL_PX, left : left + PERCEPTUAL_PX]
        a, b = F.normalize(self.vgg(torch.from_numpy(centres).permute(0, 3, 1, 2) / 255))
        return (a - b).square().sum(0).mean().item()

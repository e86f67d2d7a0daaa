"""Scores of single images, their means, and how sure a difference between two means is."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clearway.evaluation.task import Verdict

RESAMPLES = 2000


@dataclass(frozen=True)
class Metric:
    title: str
    unit: str = ""
    digits: int = 1
    higher_is_better: bool = True

    def show(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return "–"
        return f"{value * 100 if self.unit == '%' else value:{sign}.{self.digits}f}"

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


METRICS = {
    "psnr": Metric("PSNR", "dB", 2),
    "ssim": Metric("SSIM", digits=4),
    "read": Metric("Plates read", "%"),
    "confident_wrong": Metric("Confidently misread", "%", higher_is_better=False),
    "accuracy": Metric("Class accuracy", "%"),
}
COLUMNS = METRICS | {"worst_psnr": Metric("Worst PSNR", "dB", 2), "seconds": Metric("Time per image", "s", 3)}


@dataclass(frozen=True, slots=True)
class Score:
    """One candidate on one image."""

    psnr: float
    ssim: float
    seconds: float | None
    verdicts: list[Verdict]

    def values(self, metric: str) -> list[float]:
        """One for the image, or one for each of its boxes."""
        if metric in ("psnr", "ssim"):
            return [getattr(self, metric)]
        return [verdict.marks[metric] for verdict in self.verdicts if metric in verdict.marks]


@dataclass
class Row:
    """One candidate on every image."""

    name: str
    scores: list[Score] = field(default_factory=list)

    def totals(self, metric: str) -> np.ndarray:
        """Each image's sum and count, for the images that have any value."""
        values = (score.values(metric) for score in self.scores)
        return np.array([(sum(each), len(each)) for each in values if each], float).reshape(-1, 2).T

    def means(self) -> dict[str, float]:
        found: dict[str, list[float]] = defaultdict(list)
        for score in self.scores:
            for metric in METRICS:
                found[metric] += score.values(metric)
        return {metric: statistics.fmean(values) for metric, values in found.items() if values}

    def summary(self) -> dict[str, Any]:
        times = [score.seconds for score in self.scores if score.seconds is not None]
        return {
            "model": self.name,
            "n": len(self.scores),
            **self.means(),
            "worst_psnr": min(score.psnr for score in self.scores),
            # The median leaves out the first image's warm-up.
            "seconds": statistics.median(times) if times else None,
        }


@dataclass(frozen=True)
class Difference:
    """With its 95% confidence interval, which a single image cannot give."""

    mean: float
    low: float | None = None
    high: float | None = None


def difference(row: Row, reference: Row, metric: str) -> Difference:
    """A paired percentile bootstrap. It draws whole images, since the boxes of one share its blur."""
    (sums, counts), (reference_sums, _) = row.totals(metric), reference.totals(metric)
    gains = sums - reference_sums
    mean = float(gains.sum() / counts.sum())
    if len(gains) < 2:
        return Difference(mean)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(gains), size=len(gains)) for _ in range(RESAMPLES))
    low, high = np.percentile([gains[draw].sum() / counts[draw].sum() for draw in draws], [2.5, 97.5])
    return Difference(mean, float(low), float(high))

"""Runs every candidate over every pair, one pair in memory at a time."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from clearway.errors import ClearwayError
from clearway.evaluation import metrics
from clearway.evaluation.candidates import Candidate, Stored
from clearway.evaluation.cases import Case, size
from clearway.evaluation.pairing import FramePairs, ImagePairs
from clearway.evaluation.scores import METRICS, Row, Score, difference
from clearway.evaluation.task import Task, Verdict, crop
from clearway.media.tables import Box
from clearway.progress import progress, say

Questions = list[tuple[Task, Box]]
Observer = Callable[[Case, list[np.ndarray], list[Score]], None]
"""Sees each case with every row's image and score, the input's first."""


@dataclass
class Comparison:
    rows: list[Row]
    """The untouched input, then each candidate, all on the same images."""
    target: Row = field(default_factory=lambda: Row("target"))
    """What the tasks achieve on the sharp images."""
    names: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def ceilings(self) -> dict[str, float]:
        return {key: mean for key, mean in self.target.means().items() if key not in ("psnr", "ssim")}

    def as_json(self) -> list[dict[str, Any]]:
        first, objects = self.rows[0], [row.summary() for row in self.rows]
        for row, fields in zip(self.rows, objects, strict=True):
            if row is not first:
                fields["gain"] = {
                    key: asdict(difference(row, first, key)) for key in METRICS if key in fields
                }
            if ceilings := self.ceilings():
                fields["on_targets"] = ceilings
        return objects


def compare(
    source: ImagePairs | FramePairs,
    candidates: list[Candidate],
    tasks: list[Task],
    luma: bool = False,
    observer: Observer | None = None,
) -> Comparison:
    """A pair that cannot be scored is named in `failures`, and left out of every row."""
    candidates = [Stored("input", source.inputs), *candidates]
    result = Comparison([Row(candidate.name) for candidate in candidates])
    pending: dict[str, Questions] = {}
    for task in tasks:
        result.notes += task.notes
        for key, boxes in source.boxes(task.boxes).items():
            pending.setdefault(key, []).extend((task, box) for box in boxes)
    smallest, scales = metrics.WINDOW_PX + 2 * metrics.LUMA_BORDER_PX * luma, set()
    with progress("Evaluating", source.count) as bar:
        for pair in source.pairs(pending):
            questions = pending.pop(pair.key, [])
            try:
                case = Case.of(pair.name, pair.read(), source.inputs, source.targets)
                if min(case.target.shape[:2]) < smallest:
                    raise ClearwayError(
                        f"{pair.name} is {size(case.target)}; SSIM needs {smallest} px a side"
                    )
                ceiling = Score(metrics.MAX_PSNR_DB, 1, None, verdicts(case.target, questions))
            except ClearwayError as error:
                result.failures.append(str(error))
                say(f"Left out: {error}")
            else:
                outputs = [candidate(case) for candidate in candidates]
                scores = scores_of(outputs, case.target, questions, luma)
                for row, found in zip([result.target, *result.rows], [ceiling, *scores], strict=True):
                    row.scores.append(found)
                result.names.append(pair.name)
                scales.add(case.scale)
                if observer:
                    observer(case, [image for image, _ in outputs], scores)
            bar.advance()
    if not result.names:
        raise ClearwayError(f"Nothing in {source.inputs} could be scored")
    if luma:
        result.notes.append(f"PSNR and SSIM are on luma, less a border of {metrics.LUMA_BORDER_PX} px.")
    if max(scales) > 1:
        result.notes.append("The input is brought to its target's size by repeating its pixels.")
    if isinstance(source, FramePairs):
        result.notes.append("Frames of one video are alike, so confidence intervals understate the doubt.")
        for key, ((_, box), *_) in pending.items():
            result.failures.append(f"{box.origin}: the video has no frame {key}")
            say(f"Left out: {result.failures[-1]}")
    return result


def scores_of(
    outputs: list[tuple[np.ndarray, float | None]], target: np.ndarray, questions: Questions, luma: bool
) -> list[Score]:
    truth, scores = metrics.luma(target) if luma else target, []
    for image, seconds in outputs:
        planes = metrics.luma(image) if luma else image, truth
        scores.append(
            Score(metrics.psnr(*planes), metrics.ssim(*planes), seconds, verdicts(image, questions))
        )
    return scores


def verdicts(image: np.ndarray, questions: Questions) -> list[Verdict]:
    return [task.judge(crop(image, box), box) for task, box in questions]

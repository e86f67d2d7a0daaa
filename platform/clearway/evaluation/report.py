"""One self-contained HTML page: the table, the differences, and each candidate's worst cases."""

import base64
import bisect
import hashlib
import io
import itertools
from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import numpy as np
from PIL import Image

from clearway.evaluation.cases import Case
from clearway.evaluation.comparison import Comparison
from clearway.evaluation.scores import METRICS, Score, difference
from clearway.evaluation.summary import summary_table

LOSSLESS_PIXELS = 512 * 512


@dataclass
class Exhibit:
    rank: tuple[float, float]
    name: str
    before: Score
    after: Score
    pictures: list[str]
    """The input, the result and the target, as data URIs."""


def data_uri(image: np.ndarray) -> str:
    """Small images stay exact. Large ones would make the page too heavy to open."""
    kind, file = "png" if image[..., 0].size <= LOSSLESS_PIXELS else "jpeg", io.BytesIO()
    Image.fromarray(image).save(file, kind, quality=95, subsampling=0, compress_level=3)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


class Report:
    """Keeps pictures of the worst cases only, so that its size does not follow the number of images."""

    def __init__(self, cases: int) -> None:
        self.cases = cases
        self.worst: dict[int, list[Exhibit]] = defaultdict(list)

    def observe(self, case: Case, images: list[np.ndarray], scores: list[Score]) -> None:
        shared: list[str] = []
        for index, after in enumerate(scores[1:], 1):
            rank = (-sum(after.values("confident_wrong")), after.psnr - scores[0].psnr)
            kept = self.worst[index]
            place = bisect.bisect(kept, rank, key=lambda exhibit: exhibit.rank)
            if place < self.cases:
                shared = shared or [data_uri(images[0]), data_uri(case.target)]
                pictures = [shared[0], data_uri(images[index]), shared[1]]
                kept.insert(place, Exhibit(rank, case.name, scores[0], after, pictures))
                del kept[self.cases :]

    def html(self, result: Comparison, inputs: str, targets: str) -> str:
        metrics = {key: METRICS[key] for key in result.rows[0].means()}
        differences = [
            (row.name, reference.name, {key: difference(row, reference, key) for key in metrics})
            for reference, row in itertools.combinations(result.rows, 2)
        ]
        first, *others = result.rows
        gains = [min(row.scores[i].psnr for row in others) - s.psnr for i, s in enumerate(first.scores)]
        folder = files("clearway.evaluation")
        script = (folder / "report.js").read_text("utf-8")
        templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        return templates.from_string((folder / "report.html").read_text("utf-8")).render(
            inputs=inputs,
            targets=targets,
            result=result,
            table=summary_table(result),
            metrics=metrics,
            differences=differences,
            worst=self.worst,
            order=np.argsort(gains, kind="stable").tolist(),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

"""Whether plates can be read, and whether they are misread with confidence."""

import re

import numpy as np

from clearway.errors import ClearwayError
from clearway.evaluation.reader import PlateReader, canonical, script
from clearway.evaluation.task import Verdict
from clearway.media.tables import Box
from clearway.progress import say

CONFIDENT = 0.9
SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+")


class PlateTask:
    def __init__(self, boxes: list[Box], reader: PlateReader) -> None:
        self.reader, self.boxes = reader, []
        unknown: set[str] = set()
        for box in boxes:
            truth = canonical(box.text or "")
            if not truth:
                raise ClearwayError(f"{box.origin} has no letters or digits in a column 'text'")
            if SCIENTIFIC.fullmatch(box.text or ""):
                raise ClearwayError(
                    f"{box.origin}: a spreadsheet made {box.text} a number; format it as text"
                )
            if beyond := set(truth) - reader.alphabet:
                unknown |= beyond
            else:
                self.boxes.append(box)
        self.notes = []
        if unknown:
            scripts = ", ".join(sorted({script(character).title() for character in unknown}))
            self.notes.append(
                f"{len(boxes) - len(self.boxes)} of {len(boxes)} plates are left out: the recogniser cannot "
                f"read {scripts} characters such as {min(unknown)}. Give one that can with --recogniser."
            )
            say(self.notes[0])

    def judge(self, pixels: np.ndarray, box: Box) -> Verdict:
        written = box.text or ""
        text, confidence = self.reader(pixels, like=written)
        return Verdict(written, text, marks(canonical(written), text, confidence))


def marks(truth: str, text: str, confidence: float) -> dict[str, bool]:
    """Of one reading. Both texts are canonical."""
    read = truth in text  # a box often takes in a country code as well
    # A reading that is too short is plainly incomplete, so it misleads nobody.
    return {"read": read, "confident_wrong": not read and len(text) >= len(truth) and confidence >= CONFIDENT}

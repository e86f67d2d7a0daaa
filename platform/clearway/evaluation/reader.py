"""Reads the text of a cropped number plate."""

import unicodedata
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch

from clearway.errors import ClearwayError
from clearway.media.storage import Location

LINE_HEIGHT_PX, NARROWEST_PX, PADDED_WIDTH_PX = 48, 144, 320
# Plate fonts draw O, Q and 0 alike, and I and 1. Cyrillic and Greek plates keep to Latin shapes.
LOOKALIKES = str.maketrans(
    "OQI" + "АВЕІКМНОРСТУХ" + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "001" + "ABE1KMH0PCTYX" + "ABEZH1KMN0PTYX"
)


def canonical(text: str) -> str:
    """The letters, digits and their marks, in any script, with case and lookalikes folded."""
    folded = unicodedata.normalize("NFKC", text).upper().translate(LOOKALIKES)
    return "".join(character for character in folded if unicodedata.category(character)[0] in "LNM")


def script(character: str) -> str:
    """Such as CJK or CYRILLIC. LATIN is for the letters beyond ASCII."""
    return "ASCII" if character.isascii() else unicodedata.name(character, "UNKNOWN").split()[0]


class PlateReader:
    """A PaddleOCR line recogniser in ONNX form. The default is the one inside the rapidocr package."""

    def __init__(self, recogniser: Location | None = None) -> None:
        package = find_spec("rapidocr")
        if not (package and package.origin and find_spec("onnxruntime")):
            raise ClearwayError("Reading plates needs an extra: in the checkout, pip install '.[plates]'")
        import onnxruntime

        file = recogniser or Location.of(min(Path(package.origin).parent.glob("models/*_rec_*.onnx")))
        options, model = onnxruntime.SessionOptions(), file.read_bytes()
        # It shares the cores with the networks, whose timings idle spinning would spoil.
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            characters = self.session.get_modelmeta().custom_metadata_map["character"].splitlines()
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise ClearwayError(f"{file} is not an ONNX recogniser that lists its characters") from error
        self.symbols = ["", *characters, " "]  # the first is CTC's blank
        self.alphabet = set("".join(map(canonical, characters)))

    def __call__(self, crop: np.ndarray, like: str = "") -> tuple[str, float]:
        """The canonical text in an HWC uint8 RGB crop, and the confidence of its least sure character.

        Only ASCII and the scripts that occur in `like` count, since bolts and emblems are often read
        as characters of other scripts.
        """
        width = max(round(LINE_HEIGHT_PX * crop.shape[1] / len(crop)), NARROWEST_PX)
        bgr = cv2.resize(crop, (width, LINE_HEIGHT_PX), interpolation=cv2.INTER_CUBIC)[..., ::-1]
        batch = np.zeros((1, 3, LINE_HEIGHT_PX, max(width, PADDED_WIDTH_PX)), np.float32)
        batch[0, ..., :width] = bgr.transpose(2, 0, 1) / 127.5 - 1
        (beliefs,) = self.session.run(None, {self.session.get_inputs()[0].name: batch})[0]
        choices, scripts = beliefs.argmax(1), {"ASCII", *map(script, like + canonical(like))}
        text, confidences = "", []
        for step in np.flatnonzero(np.diff(choices, prepend=0)):  # a repeat is the same character
            symbol = self.symbols[choices[step]]
            if canonical(symbol) and script(symbol[0]) in scripts:
                text += symbol
                confidences.append(float(beliefs[step, choices[step]]))
        return canonical(text), min(confidences, default=0.0)

"""Made-up typefaces of the kind that plates use: narrow capitals, drawn with a pen of even width."""

import functools

import cv2
import numpy as np

LINE_PX = 48
COUNT = 800

RING = "40 80~ 88~ 08~ 00~ 40"
BOWL = "08 00 80~ 84~ 04"
SKELETONS = {
    "0": (RING, RING, RING, "82 88~ 08~ 00~ 60"),
    "1": (
        "40 48",
        "22 50 58",
        "12 50 58",
        "20 40 48",
        "12 40 48|18 78",
        "10 50 58",
        "02 40 48|08 88",
        "13 60 68",
    ),
    "2": ("02 00~ 80~ 83~ 08 88", "02 00~ 80~ 83~ 05~ 08 88", "01 10~ 80~ 84~ 07 08 88"),
    "3": (
        "01 00~ 80~ 84~ 34|34 84~ 88~ 08~ 07",
        "00 80 33 83~ 88~ 08~ 07",
        "00 70 33 83~ 88~ 08",
        "00 80~ 84~ 24|24 84~ 88~ 08",
    ),
    "4": ("68 60 06 86", "40 06 86|64 68", "50 05 06 86|63 68", "68 60 05 06 86", "10 05 85|60 68"),
    "5": ("80 00 04 23~ 83~ 88~ 08~ 07", "80 10 13 83~ 88~ 08", "80 00 03 83~ 88~ 08~ 06"),
    "6": ("60 04~ 08~ 88~ 83~ 23", "81 80~ 00~ 08~ 88~ 83~ 03~ 05", "60 00~ 08~ 88~ 83~ 03"),
    "7": ("00 80 28", "01 00 80 38", "00 80 81 44~ 38", "00 80 81 38", "02 00 80 48"),
    "8": ("44 04~ 00~ 80~ 84~ 44 04~ 08~ 88~ 84~ 44", "44 13~ 10~ 70~ 73~ 44 04~ 08~ 88~ 84~ 44"),
    "9": ("28 84~ 80~ 00~ 05~ 65", "07 08~ 88~ 80~ 00~ 05~ 85~ 83", "28 88~ 80~ 00~ 05~ 85"),
    "A": ("08 40 88|16 76", "08 30 50 88|16 76", "08 00~ 80~ 88|05 85", "08 30 50 88|15 75"),
    "B": ("04 84~ 80~ 00 08 88~ 84~ 04", "14 74~ 70~ 00|10 18|08 88~ 84~ 14", "04 74~ 70~ 00 08 88~ 84~ 04"),
    "C": ("82 80~ 00~ 08~ 88~ 86", "80 00~ 08~ 88", "81 80~ 00~ 08~ 88~ 87"),
    "D": ("00 80~ 88~ 08 00", "00 80~ 88~ 08|10 18"),
    "E": ("80 00 08 88|04 64", "80 00 08 88|04 74", "80 00 08 88|04 84"),
    "F": ("80 00 08|04 64", "80 00 08|04 74"),
    "G": ("82 80~ 00~ 08~ 88~ 84 44", "70 00~ 08~ 88 84 54", "81 80~ 00~ 08~ 88~ 84 34"),
    "H": ("00 08|80 88|04 84",),
    "I": ("40 48", "40 48|10 70|18 78"),
    "J": ("80 88~ 08~ 06", "30 70 78~ 08~ 07", "70 78~ 18", "80 88~ 08~ 05"),
    "K": ("00 08|80 05|33 88", "00 08|80 24 88|04 24", "00 08|80 34 88|04 34", "00 08|70 04 88"),
    "L": ("00 08 88",),
    "M": ("08 00 45 80 88", "08 00 44 80 88", "08 00 47 80 88", "08 00 43 80 88", "08 10 46 70 88"),
    "N": ("08 00 88 80", "08 00|01 87|88 80"),
    "O": (RING,),
    "P": (BOWL, "08 00 80~ 85~ 05"),
    "Q": (RING + "|45 88", RING + "|56 99"),
    "R": (
        BOWL + "|44 88",
        BOWL + "|34 88",
        BOWL + "|54 88",
        BOWL + "|44 84~ 88",
        "08 00 80~ 85~ 05|45 88",
        BOWL + "|44 76~ 78",
    ),
    "S": ("82 80~ 00~ 04~ 84~ 88~ 08~ 06", "81 70~ 00~ 03~ 85~ 88~ 18~ 07"),
    "T": ("00 80|40 48",),
    "U": ("00 08~ 88~ 80",),
    "V": ("00 48 80", "00 38 58 80"),
    "W": (
        "00 28 42 68 80",
        "00 18 44 78 80",
        "00 08 44 88 80",
        "00 28 40 68 80",
        "00 08 45 88 80",
        "00 18 43 78 80",
    ),
    "X": ("00 88|80 08",),
    "Y": ("00 44 80|44 48", "00 45 80|45 48", "00 04~ 84~ 80|44 48"),
    "Z": ("00 80 08 88", "10 80 81 07 08 88"),
    "-": ("34 54", "24 64", "44 44"),
    " ": ("",),
}
"""Each character's forms. A point is an x and a y from 0 to 8, ~ rounds a corner, and | lifts the pen."""


@functools.cache
def typeface(number: int) -> dict[str, np.ndarray]:
    """Each character's coverage, LINE_PX high."""
    rng = np.random.default_rng(number)
    gap_px, width_px = rng.integers((2, 23), (6, 34)).tolist()
    pen_px = min(round(width_px * rng.uniform(0.17, 0.3)), 8)
    radius_px, waist, is_monospaced = rng.uniform(5, 18), rng.normal(0, 0.25), rng.random() < 0.6
    pen = cv2.getStructuringElement(
        cv2.MORPH_ELLIPSE if rng.random() < 0.6 else cv2.MORPH_RECT, (pen_px,) * 2
    )
    glyphs = {}
    for character, forms in SKELETONS.items():
        size = np.array([width_px * (1.15 if character in "MW" and not is_monospaced else 1), 41]) - pen_px
        ink = np.zeros((LINE_PX, round(size[0]) + pen_px + 2 * gap_px), np.uint8)
        for stroke in filter(None, forms[rng.integers(len(forms))].split("|")):
            points = np.array([(int(point[0]), int(point[1])) for point in stroke.split()], float)
            points[:, 1] += waist * (1 - np.abs(points[:, 1] / 4 - 1))
            points = points / 8 * size + np.add((gap_px, 3), (pen_px - 1) / 2)
            path = rounded(points, [point.endswith("~") for point in stroke.split()], radius_px)
            cv2.polylines(ink, [path.round().astype(np.int32)], False, (255,))
        ink = cv2.dilate(ink, pen)
        if character in "1I-" and not is_monospaced:
            left, _, width, _ = cv2.boundingRect(ink)
            ink = ink[:, max(left - gap_px - 1, 0) : left + width + gap_px + 1]
        glyphs[character] = ink[:, : width_px // 2] if character == " " else ink
    return glyphs


def rounded(points: np.ndarray, is_round: list[bool], radius_px: float) -> np.ndarray:
    """The path through the points, with a Bézier curve in place of each round corner."""
    path, t = [], np.linspace(0, 1, 7)[:, None]
    for at, corner in enumerate(points):
        if not is_round[at]:
            path.append(corner[None])
            continue
        before, after = (
            (points[near] - corner)
            * min(radius_px / np.hypot(*(points[near] - corner)), 1 / (1 + is_round[near]))
            for near in (at - 1, at + 1)
        )
        path.append(corner + before * (1 - t) ** 2 + after * t**2)
    return np.concatenate(path)

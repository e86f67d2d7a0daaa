"""Plates and signs with random text, from which a model learns strokes and never particular plates."""

import functools
import string
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSansMono",
    "DejaVuSansMono-Bold",
    "cmss10",
    "cmtt10",
    "cmb10",
)
"""Matplotlib carries these, so they are the same on every machine."""
CHARACTERS = string.ascii_uppercase + 3 * string.digits + "-  "
LINE_PX = 48
PAINTS = [
    ((235, 235, 235), (20, 20, 20)),
    ((170, 172, 175), (30, 30, 35)),
    ((235, 200, 40), (20, 20, 20)),
    ((30, 65, 170), (225, 230, 240)),
    ((60, 120, 220), (245, 245, 250)),
    ((25, 25, 25), (220, 220, 220)),
    ((150, 215, 160), (20, 20, 20)),
    ((230, 230, 225), (150, 30, 35)),
]
"""Of the ground and of the letters."""


@functools.cache
def glyph(font: str, character: str) -> np.ndarray:
    """Coverage, LINE_PX high, with capitals filling most of it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    face = ImageFont.truetype(Path(package.origin).parent / f"mpl-data/fonts/ttf/{font}.ttf", 54)
    image = Image.new("L", (round(face.getlength(character)) + 2, LINE_PX))
    ImageDraw.Draw(image).text((1, LINE_PX - 4), character, 255, face, anchor="ls")
    return np.asarray(image)


def inscription(rng: np.random.Generator) -> np.ndarray:
    """Coverage of one or two lines of text, often framed."""
    font, lines = FONTS[rng.integers(len(FONTS))], 1 + (rng.random() < 0.15)
    rows = [
        np.hstack([glyph(font, CHARACTERS[i]) for i in rng.integers(len(CHARACTERS), size=length)])
        for length in rng.integers(6, 10, lines) // lines + lines - 1
    ]
    ink = np.vstack([cv2.resize(row, rows[0].shape[::-1]) for row in rows])
    if rng.random() < 0.3:
        ink = cv2.dilate(ink, np.ones((2, 3), np.uint8))
    above, below, beside = rng.integers((4, 4, 10), (16, 12, 26)).tolist()
    ink = cv2.copyMakeBorder(ink, above, below, beside, beside, cv2.BORDER_CONSTANT)
    if rng.random() < 0.6:
        cv2.rectangle(ink, (3, 2), (ink.shape[1] - 4, len(ink) - 3), (255,), int(rng.integers(1, 4)))
    return ink


def with_plate(scene: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The scene with a plate near its centre, and the plate's top, left, bottom and right."""
    ink, across = inscription(rng), rng.uniform(60, 125)
    size = np.array([across, across / rng.uniform(2.1, 4.6)]).round().astype(int)
    ink = cv2.resize(ink, size.tolist(), interpolation=cv2.INTER_AREA)
    paints = np.array(PAINTS[rng.integers(len(PAINTS))]) * rng.uniform(0.3, 1.1) + rng.normal(0, 8, (2, 3))
    shades = np.linspace(paints[0], paints[1], 256).clip(0, 255).astype(np.uint8)
    plate = (shades if scene.ndim == 3 else shades[:, 1])[ink.astype(int)]

    slant = np.eye(2) + rng.normal(0, 0.06, (2, 2)) * [[0, 1.5], [1, 0]]
    centre = np.divide(scene.shape[1::-1], 2) + rng.uniform(-12, 12, 2)
    placing = np.column_stack([slant, centre - slant @ size / 2])
    height, width = scene.shape[:2]
    scene = cv2.warpAffine(
        plate, placing, (width, height), scene.copy(), cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
    )
    reach = np.abs(slant) @ size / 2
    return scene, np.array([*(centre - reach)[::-1], *(centre + reach)[::-1]])


def with_caption(images: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Each image with the same digits burnt in, as a recorder stamps the time: bare, outlined or on a bar."""
    (height, width), font = images[0].shape[:2], FONTS[rng.integers(len(FONTS))]
    line = np.hstack([glyph(font, character) for character in rng.choice(list(string.digits + ":- "), 16)])
    shrink = rng.uniform(0.2, 0.55)
    line = cv2.resize(line, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    corner = rng.integers((-width // 2, 0), (width // 2, height - len(line)))
    ink = cv2.warpAffine(line, np.column_stack([np.eye(2), corner]), (width, height))
    backing = cv2.dilate(ink, np.ones([(1, 1), (3, 3), (9, 41)][rng.integers(3)], np.uint8))
    shape, shade = (height, width) + (1,) * (images[0].ndim - 2), rng.uniform(0.8, 1)
    clear, paint = (1 - backing / 255).reshape(shape), (shade * ink).reshape(shape)
    return [(image * clear + paint).round().astype(np.uint8) for image in images]

"""Plates and signs with random text, from which a model learns strokes and never particular plates."""

import functools
import string
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from clearway.data import typefaces
from clearway.data.typefaces import LINE_PX, typeface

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
PRINTED_SHARE = 0.15
"""Lines in one of FONTS, as on signs. The rest are in a made-up typeface."""
CHARACTERS = string.ascii_uppercase + 2 * string.digits
PAINTS = [
    ((245, 245, 245), (15, 15, 15)),
    ((215, 220, 225), (25, 25, 30)),
    ((190, 190, 185), (20, 20, 20)),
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


def line_of(length: int, rng: np.random.Generator) -> np.ndarray:
    """Coverage of random characters in one typeface, often in groups."""
    draw: Callable[[str], np.ndarray]
    if rng.random() < PRINTED_SHARE:
        draw = functools.partial(glyph, FONTS[rng.integers(len(FONTS))])
    else:
        draw = typeface(int(rng.integers(typefaces.COUNT))).__getitem__
    glyphs = [draw(CHARACTERS[i]) for i in rng.integers(len(CHARACTERS), size=length)]
    for at in rng.choice(length - 1, rng.choice((0, 1, 1, 2)), replace=False):
        gap = seals(rng) if rng.random() < 0.27 else draw("-  "[rng.integers(3)])
        glyphs[at] = np.hstack([glyphs[at], gap])
    return np.hstack(glyphs)


def seals(rng: np.random.Generator) -> np.ndarray:
    """Stickers or a crest between two groups of characters, which must not be made into one."""
    ink = np.zeros((LINE_PX, rng.integers(18, 36)), np.float32)
    is_crest = rng.random() < 0.4
    for row in (24,) if is_crest else (12, 35):
        across = round(rng.uniform(0.55, 1) * min(ink.shape[1] // 2, 16 if is_crest else 12))
        outline = (ink.shape[1] // 2, row), (across, round(across * (1 + 0.4 * is_crest))), 0, 0, 360
        inside = cv2.ellipse(np.zeros_like(ink), *outline, (1,), -1)
        pattern = rng.normal(rng.uniform(30, 220), rng.uniform(10, 90), (10, 6)).astype(np.float32)
        ink += inside * cv2.resize(pattern, ink.shape[::-1])
        if rng.random() < 0.4:
            cv2.ellipse(ink, *outline, (rng.uniform(80, 255),), 2)
    return ink.clip(0, 255).astype(np.uint8)


def inscription(rng: np.random.Generator) -> np.ndarray:
    """Coverage of one or two lines of text, often with small print, a band, bolts and a frame."""
    if rng.random() < 0.08:
        first, second = (line_of(int(rng.integers(3, 5)), rng) for _ in range(2))
        ink = np.vstack([first, cv2.resize(second, first.shape[::-1])])
    else:
        ink = line_of(int(rng.integers(5, 9)), rng)
    above, below, beside = rng.integers((3, 3, 3), (12, 10, 20)).tolist()
    small_px, band_px = (rng.integers((10, 16), (20, 30)) * (rng.random(2) < (0.35, 0.4))).tolist()
    above += small_px
    ink = cv2.copyMakeBorder(ink, above, below, beside, beside, cv2.BORDER_CONSTANT)
    if band_px:
        band = cv2.resize(rng.integers(100, 256, (5, 3), np.uint8), (band_px, len(ink)))
        ink = np.hstack([band, ink, band][: 2 + (rng.random() < 0.25)])
    height, width = ink.shape
    if small_px:
        across = int(width * rng.uniform(0.3, 0.7))
        small = cv2.resize(line_of(10, rng), (across, small_px - 3), interpolation=cv2.INTER_AREA)
        ink[4 : small_px + 1, (width - across) // 2 :][:, :across] = small
        ink = np.roll(ink, -small_px * (rng.random() < 0.3), 0)
    for _ in range(rng.integers(3)):
        centre = rng.integers(width), rng.choice([7, height // 2, height - 7])
        cv2.circle(ink, np.array(centre).tolist(), int(rng.integers(2, 5)), (int(rng.integers(256)),), -1)
    if rng.random() < 0.6:
        inset = int(rng.integers(4))
        corner = width - 1 - inset, height - 1 - inset
        cv2.rectangle(ink, (inset, inset), corner, (int(rng.integers(100, 256)),), int(rng.integers(1, 5)))
    return ink


def worn(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bent and dirty, so that no glyph is ever known exactly, and the model stays unsure where it should."""
    height, width = ink.shape
    bends = cv2.resize(rng.normal(0, rng.uniform(0, 1.4), (4, 24, 2)).astype(np.float32), (width, height))
    bends[..., 0] += np.arange(width)
    bends[..., 1] += np.arange(height)[:, None]
    ink = cv2.remap(ink, bends, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    dirt = cv2.resize(rng.normal(0, rng.uniform(0, 16), (10, 48)).astype(np.float32), (width, height))
    return cv2.addWeighted(ink, 0.85, dirt, 1, 20, dtype=cv2.CV_8U)


def painted(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """RGB, lit unevenly, as under the lip of a boot, and as soft as lenses make it."""
    paints = np.array(PAINTS[rng.integers(len(PAINTS))]) * rng.triangular(0.25, 0.85, 1.15)
    paints += rng.normal(0, 8, (2, 3))
    paints[1] += rng.triangular(-0.15, -0.05, 0.3) * (paints[0] - paints[1])
    shades = np.linspace(paints[0], paints[1], 256, dtype=np.float32)
    plate = shades[cv2.GaussianBlur(ink, (5, 5), rng.uniform(0.2, 0.8)).astype(int)]
    if rng.random() < 0.3:  # raised letters, or a camera's sharpening
        around = np.roll(cv2.blur(plate, (3, 3)), rng.integers(-1, 2, 2), (0, 1))
        plate += rng.uniform(0, 0.5) * (plate - around)
    light = rng.lognormal(0, rng.uniform(0, 0.15), (3, 4)).astype(np.float32)
    light[0] *= 1 - 0.6 * rng.random() ** 3
    return (plate * cv2.resize(light, ink.shape[::-1])[..., None]).clip(0, 255).astype(np.uint8)


def with_plate(
    scene: np.ndarray, rng: np.random.Generator, below_px: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The scene with a plate near its centre or `below_px`, and the plate's top, left, bottom and right."""
    ink, shrink = worn(inscription(rng), rng), rng.triangular(0.22, 0.4, 0.6)
    size = (np.multiply(ink.shape[::-1], shrink) * (rng.uniform(0.6, 1.1), 1)).round().astype(int)
    plate = painted(cv2.resize(ink, size.tolist(), interpolation=cv2.INTER_AREA), rng)
    plate = plate if scene.ndim == 3 else cv2.cvtColor(plate, cv2.COLOR_RGB2GRAY)

    slant = np.eye(2) + rng.normal(0, rng.uniform(0.01, 0.08), (2, 2)) * [[0, 1.5], [1, 0]]
    centre = np.divide(scene.shape[1::-1], 2) + rng.uniform((-14, -4), (14, 4)) + (0, below_px)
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

"""Draws a car from behind and above, with a made-up plate."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

LETTERS, DIGITS = "ABCDEFGHKLMNPRSTVWXYZ", "23456789"
PAINTS = [(190, 194, 200), (170, 120, 40), (40, 110, 80), (90, 96, 108), (150, 40, 40), (44, 84, 150)]
FINE = 2
"""Drawn this many times larger and then reduced, for smooth edges."""
CANVAS = (470, 370)
REAR = (20, 215)
"""Where the top left corner of the car's rear lies on the canvas."""
HEADING = np.array([0.82, -0.57])
"""The way that cars point and drive, in the picture."""

Colour = tuple[int, ...]


@dataclass
class Car:
    pixels: np.ndarray
    """HWC uint8 RGBA, with colour already multiplied by alpha."""
    plate: tuple[int, int, int, int]
    text: str


def draw_car(rng: np.random.Generator) -> Car:
    paint = np.array(PAINTS[rng.integers(len(PAINTS))])
    image = Image.new("RGBA", (CANVAS[0] * FINE, CANVAS[1] * FINE))
    pen = ImageDraw.Draw(image)

    def shade(light: float) -> Colour:
        return tuple((paint * light).clip(0, 255).astype(int))

    def slab(box: tuple[float, ...], colour: Colour, radius: float = 0, ahead: float = 0) -> None:
        corners = (np.reshape(box, (2, 2)) + REAR + ahead * HEADING) * FINE
        pen.rounded_rectangle(corners.ravel().tolist(), radius * FINE, colour)

    # Cross-sections from the bonnet back to the boot, each covering the one ahead.
    for ahead in range(250, 0, -5):
        slab((-6, 100, 238, 134), (0, 0, 0, 130), 14, ahead - 6)
    for ahead in range(250, 0, -2):
        if ahead % 165 in range(15, 55):
            slab((8, 70, 40, 128), (22, 22, 24), 8, ahead)
            slab((186, 70, 224, 128), (22, 22, 24), 8, ahead)
        slab((0, 0, 224, 100), shade(0.7 + ahead / 1600), 22, ahead)
        slab((6, 0, 216, 26), shade(1.2 - ahead / 1600), 13, ahead)
        rise = 62 * min(1, (ahead - 25) / 32, (205 - ahead) / 40)
        if rise > 2:
            pillar = ahead % 56 < 7
            slab(
                (14, -rise, 210, 6),
                shade(0.8) if pillar else (38, 50 + ahead // 8, 66 + ahead // 7),
                12,
                ahead,
            )
            if rise == 62:
                slab((18, -rise, 206, 10 - rise), shade(1.3 - ahead / 1200), 5, ahead)
    slab((0, 0, 224, 100), shade(0.95), 22)
    slab((-2, 74, 226, 106), shade(0.45), 12)
    for left in (6, 176):
        slab((left, 16, left + 42, 42), (150, 14, 18), 7)
        slab((left + 6, 30, left + 36, 38), (240, 150, 110), 3)
        slab((left + 8, 86, left + 34, 92), (170, 24, 24), 2)
    slab((102, 12, 122, 26), (205, 208, 214), 7)

    text = "".join(rng.choice(list(alphabet)) for alphabet in (LETTERS,) * 2 + (DIGITS,) * 3 + (LETTERS,) * 2)
    slab((50, 39, 174, 71), (25, 25, 28), 4)
    slab((52, 41, 172, 69), (232, 232, 226), 3)
    font = ImageFont.load_default(23 * FINE)
    pen.text(
        ((REAR[0] + 112) * FINE, (REAR[1] + 55) * FINE), text, (20, 20, 24), font, "mm", stroke_width=0.7
    )
    pixels = cv2.resize(np.asarray(image.convert("RGBa")), CANVAS, interpolation=cv2.INTER_AREA)
    return Car(pixels, (REAR[0] + 52, REAR[1] + 41, 120, 28), text)

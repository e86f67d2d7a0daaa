"""A fixed camera over a road, rendered, so that the demo and a first training run need no download."""

from dataclasses import dataclass

import cv2
import numpy as np

from clearway.media.images import encode_png
from clearway.media.storage import Location
from clearway.motion import GAMMA, arc, path_kernel
from clearway.samples.vehicles import CANVAS, HEADING, Car, draw_car

WIDTH, HEIGHT = 960, 544
LANE_PX = 440
"""Measured along a row of the picture."""


@dataclass
class Journey:
    car: Car
    start: np.ndarray
    speed_px: float
    """In each frame. The shutter stays open for all of it, so this is also the length of the blur."""

    def corner(self, frame: int) -> tuple[int, int]:
        x, y = (self.start + frame * self.speed_px * HEADING).round().astype(int).tolist()
        return x, y

    def plate(self, frame: int) -> tuple[int, int, int, int]:
        (left, top), (x, y, w, h) = self.corner(frame), self.car.plate
        return left + x, top + y, w, h


class Traffic:
    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.road = (draw_road(rng) / 255) ** GAMMA
        self.journeys = [
            Journey(draw_car(rng), np.array([-70 + lane * LANE_PX, 240]) + ahead * HEADING, speed_px)
            for lane, ahead, speed_px in ((0, 20, 16), (1, -60, 13))
        ]

    def frame(self, index: int, blurred: bool = True) -> np.ndarray:
        """HWC uint8 RGB."""
        light = self.road.copy()
        for journey in self.journeys:
            sprite = journey.car.pixels.astype(np.float32) / 255
            sprite[..., :3] **= GAMMA
            if blurred:
                sprite = np.asarray(cv2.filter2D(sprite, -1, path_kernel(arc(*journey.speed_px * HEADING))))
            left, top = journey.corner(index)
            x, y = np.clip([left, left + CANVAS[0]], 0, WIDTH), np.clip([top, top + CANVAS[1]], 0, HEIGHT)
            seen, under = (
                sprite[slice(*(y - top).clip(0)), slice(*(x - left).clip(0))],
                light[slice(*y), slice(*x)],
            )
            if under.size:
                under[:] = seen[..., :3] + (1 - seen[..., 3:]) * under
        noise = self.rng.standard_normal(light.shape, np.float32)
        return cv2.addWeighted(
            cv2.pow(light.clip(1e-8), 1 / GAMMA), 255, noise, float(blurred), 0, dtype=cv2.CV_8U
        )


def draw_road(rng: np.random.Generator) -> np.ndarray:
    def grain(*sizes_px: int) -> np.ndarray:
        layers = (
            rng.standard_normal((HEIGHT // size + 2, WIDTH // size + 2), np.float32) for size in sizes_px
        )
        return np.sum(
            [cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for layer in layers], 0
        )

    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    along = (HEIGHT - y) / -HEADING[1]
    across = x - along * HEADING[0] + 130

    def band(distance: np.ndarray, half_width: float) -> np.ndarray:
        return ((half_width - np.abs(distance)) / 2).clip(0, 1)

    road = np.array([92, 94, 99]) + 2.5 * grain(1, 3, 24, 120)[..., None]
    kerbs = np.abs(across - LANE_PX / 2) - 1.5 * LANE_PX
    dashes = band((across + LANE_PX / 2) % LANE_PX - LANE_PX / 2, 9) * band(along % 240 - 120, 60)
    layers = (
        (dashes, np.array([218, 218, 210]) + 5 * grain(2)[..., None]),
        (band(kerbs, 22), np.array([165, 162, 154]) + 4 * grain(2, 12)[..., None]),
        (((kerbs - 20) / 2).clip(0, 1), np.array([78, 108, 58]) * (1 + 0.08 * grain(2, 5, 40)[..., None])),
    )
    for mask, colour in layers:
        road = road + mask[..., None] * (colour - road)
    return road.clip(0, 255).astype(np.float32)


def write_photos(folder: Location, scenes: int = 4) -> None:
    """Sharp views to train on, with one car in each."""
    for scene in range(scenes):
        for half, photo in enumerate(np.hsplit(Traffic(scene + 1).frame(11, blurred=False)[120:], 2)):
            (folder / f"{scene}-{half}.png").write_bytes(encode_png(photo))

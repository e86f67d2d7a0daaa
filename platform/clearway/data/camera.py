"""The degradation of the `deblur` recipe: what a camera makes of a scene that moves."""

import io
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import Field

from clearway.data.contract import Degradation, Pair
from clearway.data.lettering import with_caption, with_plate
from clearway.data.predicted import predicted
from clearway.motion import GAMMA, arc, path_kernel
from clearway.settings import Range, Share

LEVELS = np.arange(256) / 255


class Camera(Degradation):
    """Straight or curved motion in linear light, over all of a crop or a part, then noise and compression."""

    labels_motion = True

    kind: Literal["camera"] = "camera"
    length_px: Range = (2, 21.5)
    noise_levels: float = Field(3, ge=0)
    """The largest standard deviation of the noise, in levels out of 255."""
    jpeg_quality: Range = (65, 98)
    video_share: Share = 0.3
    """Crops stored by VP8's intra coder (WebP), which blurs and deblocks like H.264, in place of JPEG."""
    predicted_share: Share = 0
    """Crops stored by H.264 itself, as predicted frames. They take longer to make, and need PyAV."""
    merges: bool = False
    """Whether those are the mean of several frames, as tracking gives them, with the motion always told."""
    level_share: Share = 0
    """Motions near the horizontal, as of passing traffic, which mixes each character with the next."""
    glare_share: Share = 0.08
    """Crops whose highlights are brighter than the sensor's white, and so leave bright streaks."""
    still_share: Share = 0.14
    """Crops with no motion, from which the model learns to leave things alone."""
    ideal_share: Share = 0.1
    """Crops blurred as editors and most papers do it: in stored values, with no noise."""
    partial_share: Share = 0.25
    """Of the other crops, those in which only a part moves."""
    curved_share: Share = 0.3
    soft_share: Share = 0.12
    """Scenes that are out of focus to begin with, which must not be taken for motion."""
    marked_share: Share = 0.07
    """Faint scenes with painted lines, half of them still. A line looks much like a streak."""
    smeared_share: Share = 0.04
    """Still scenes already blurred past `length_px`. They are for a coarser scale, and are left alone."""
    plate_share: Share = 0.22
    """Scenes with a rendered plate."""
    tight_share: Share = 0.3
    """Of those, the ones cropped to the plate, as a plate reader crops them."""
    stacked_share: Share = 0
    """Of those with a plate that are not tight, the ones with three, from which letters are learnt sooner."""
    caption_share: Share = 0.04
    """Crops with a timestamp burnt in, which stays sharp whatever moves behind it."""
    border_share: Share = 0.2
    """Crops at the border of a picture."""
    harsh_share: Share = 0.15
    """Crops from a poor camera, as are the tight ones: badly exposed, noisy, then softened or sharpened."""

    @property
    def margin_px(self) -> int:
        return int(self.length_px[1] / 2) + 2

    def apply(self, sharp: np.ndarray, rng: np.random.Generator) -> Pair:
        kind, motion, bend, frame = rng.random(), np.zeros(2), 0.0, None
        harsh, is_tracked = rng.random() < self.harsh_share, False
        if rng.random() < self.marked_share:
            sharp, kind = with_markings(sharp, rng), kind * (rng.random() < 0.5)
        elif rng.random() < self.plate_share:
            is_tight = rng.random() < self.tight_share
            for below_px in (-32, 32, 0) if not is_tight and rng.random() < self.stacked_share else (0,):
                sharp, plate = with_plate(sharp, rng, below_px)
            if is_tight:
                frame, harsh = plate + rng.uniform(-1, 9, 4) * [-1, -1, 1, 1], rng.random() < 0.8
        if frame is None and rng.random() < self.border_share:
            inset = rng.uniform(0.15, 0.45, 4) * (rng.random(4) < 0.4)
            frame = np.tile(sharp.shape[:2], 2) * np.abs(inset - [0, 0, 1, 1])
        if rng.random() < self.soft_share + 0.4 * harsh:
            sharp = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.4, 1 if harsh else 1.5))
        if rng.random() < self.smeared_share:
            angle, length = rng.uniform(0, np.pi), rng.uniform(1.15, 2.6) * self.length_px[1]
            sharp = cv2.filter2D(sharp, -1, path_kernel(arc(length * np.cos(angle), length * np.sin(angle))))
            kind = 0

        if kind < self.still_share and rng.random() < 0.5:
            degraded = sharp
        elif self.still_share <= kind < self.still_share + self.ideal_share:
            degraded, motion = self.smear(sharp, rng)
        else:
            # A camera's tone curve is only roughly the one that the model inverts.
            gamma, gain = (rng.uniform(1.4, 2.6), rng.lognormal(0, 0.3)) if harsh else (GAMMA, 1)
            light = cv2.LUT(sharp, ((gain * LEVELS) ** gamma).astype(np.float32))
            sharp = cv2.convertScaleAbs(sharp, alpha=gain)
            if kind >= self.still_share:
                bend = rng.uniform(-2, 2) * (rng.random() < self.curved_share)
                light, motion = self.expose(light, bend, rng, whole=frame is not None and harsh)
            stored = cv2.pow(light.clip(1e-8), 1 / gamma)
            if (self.merges or not harsh) and rng.random() < self.predicted_share:
                degraded = predicted(stored, self.sensor(rng, harsh), self.merges, rng)
                is_tracked = self.merges
                motion = motion * rng.normal(1, 0.02) if is_tracked else motion
            else:
                degraded = self.sensor(rng, harsh)(stored)
                if rng.random() < self.caption_share:
                    degraded, sharp = with_caption([degraded, sharp], rng)
                if not harsh or rng.random() < 0.4:  # or it was compressed while larger, which hardly shows
                    degraded = self.encoded(degraded, rng)
        if frame is not None:
            degraded, sharp = framed(degraded, sharp, frame)
        return Pair(self.trim(degraded), self.trim(sharp), motion, bend, is_tracked)

    def smear(self, sharp: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if rng.random() < 0.6:
            length = 2 * int(rng.uniform(*self.length_px) * 0.4) + 3
            box = (length, 1) if rng.random() < 0.8 else (1, length)
            return cv2.blur(sharp, box), np.where(np.array(box) > 1, length, 0)
        motion = self.velocity(rng)
        return cv2.filter2D(sharp, -1, path_kernel(arc(*motion))), motion

    def velocity(self, rng: np.random.Generator) -> np.ndarray:
        angle, length_px = rng.uniform(0, np.pi), rng.uniform(*self.length_px)
        if rng.random() < self.level_share:
            angle, length_px = rng.normal(0, 0.12), max(length_px, rng.uniform(*self.length_px))
        return length_px * np.array([np.cos(angle), np.sin(angle)])

    def expose(
        self, light: np.ndarray, bend: float, rng: np.random.Generator, whole: bool
    ) -> tuple[np.ndarray, ...]:
        velocity = self.velocity(rng)
        kernel = path_kernel(arc(velocity[0], velocity[1], bend))
        if rng.random() < self.glare_share:
            light = light + (light - 0.9).clip(0) * rng.uniform(5, 30)
        chord = velocity * np.sinc(bend / 2 / np.pi)
        if whole or rng.random() >= self.partial_share:
            return cv2.filter2D(light, -1, kernel), chord
        height, width = light.shape[:2]
        centre = rng.integers(-20, (width + 20, height + 20)).tolist()
        axes = rng.integers((60, 45), (150, 110)).tolist()
        mask = cv2.ellipse(np.zeros((height, width), np.float32), centre, axes, 0, 0, 360, (1,), -1)
        central = mask[height // 4 : -height // 4, width // 4 : -width // 4].mean() >= 0.3
        shape = (height, width) + (1,) * (light.ndim - 2)
        moving = cv2.filter2D(light * mask.reshape(shape), -1, kernel)
        return moving + (1 - cv2.filter2D(mask, -1, kernel)).reshape(shape) * light, chord * central

    def sensor(self, rng: np.random.Generator, harsh: bool) -> Callable[[np.ndarray], np.ndarray]:
        """From stored values in 0..1 to noisy uint8."""
        level, crispness = rng.uniform(0, self.noise_levels) * (1 + 1.5 * harsh), rng.uniform(-0.6, 0.7)

        def record(stored: np.ndarray) -> np.ndarray:
            # A grey crop stands for luma, in which the three channels' noise partly cancels.
            sigma, noise = (
                level * (1 if stored.ndim == 3 else 0.67),
                rng.standard_normal(stored.shape, np.float32),
            )
            signal = cv2.addWeighted(stored, 255, noise, sigma, 0, dtype=cv2.CV_8U)
            if not harsh:
                return signal
            return cv2.addWeighted(signal, 1 + crispness, cv2.GaussianBlur(signal, (5, 5), 1), -crispness, 0)

        return record

    def encoded(self, signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < self.video_share:
            return compressed(signal, "WEBP", quality=int(rng.integers(40, 95)), method=0)
        return compressed(signal, "JPEG", quality=round(rng.uniform(*self.jpeg_quality)))


def compressed(image: np.ndarray, format: str, **options: int) -> np.ndarray:
    stored = io.BytesIO()
    Image.fromarray(image).save(stored, format, **options)
    return np.asarray(Image.open(stored).convert("RGB" if image.ndim == 3 else "L"))


def framed(degraded: np.ndarray, sharp: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Outside a top, left, bottom and right, both show what the Restorer pads a picture with."""
    (height, width), (top, left, bottom, right) = sharp.shape[:2], frame.clip(0).astype(int).tolist()
    inside, bottom, right = np.s_[top:bottom, left:right], min(bottom, height), min(right, width)
    padded = cv2.copyMakeBorder(
        degraded[inside], top, height - bottom, left, width - right, cv2.BORDER_REPLICATE
    )
    target = padded.copy()
    target[inside] = sharp[inside]
    return padded, target


def with_markings(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    ground, paint, contrast = rng.uniform(30, 140), rng.uniform(160, 250), rng.uniform(0.03, 0.4)
    road = cv2.convertScaleAbs(scene, alpha=contrast, beta=ground * (1 - contrast))
    for _ in range(rng.integers(1, 3)):
        centre = rng.uniform(0.15, 0.85, 2) * scene.shape[1::-1]
        corners = cv2.boxPoints(
            (centre.tolist(), (rng.uniform(30, 250), rng.uniform(3, 22)), rng.uniform(0, 180))
        )
        corners += rng.normal(0, 1, (4, 2)) + rng.normal(0, 0.4) * (corners[:, 1:] - centre[1]) * [1, 0]
        cv2.fillConvexPoly(road, (16 * corners).astype(np.int32), (paint,) * 3, cv2.LINE_AA, shift=4)
    return road

"""The frames that the model restores, and how their results reach the frames between."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from clearway.restoring.restorer import WHITE, Restored
from clearway.restoring.temporal.blending import Layer, blended
from clearway.restoring.temporal.shots import Shot, halved, windows
from clearway.restoring.temporal.tracking import NEAR, Links

SAMPLE_EVERY, COARSE_SAMPLE_EVERY = 3, 5
"""A codec copies its errors from frame to frame, so merging closer ones adds nothing."""
MERGE_LEVELS, CARRY_LEVELS = 4, 8
"""How closely sources must match. A poor match would blur a merge, but still beats an unrestored frame."""
UNRESTORED_WEIGHT = 0.02
"""Of a frame's own pixels, against 1 for an anchor that matches them."""
LEAST_COVERED = 0.5
"""Of a box's detail. With less, the box is restored in its own frame."""


def with_roles(shots: Iterable[Shot], every: int) -> Iterator[Shot]:
    """An anchor waits to be a sample too, unless every shot is one. No shot is left far from an anchor."""
    since_sample, since_anchor = COARSE_SAMPLE_EVERY, every
    for before, shot, after in windows(shots, 1):
        shot.is_sample = since_sample >= (COARSE_SAMPLE_EVERY if shot.worth < 1 else SAMPLE_EVERY)
        shot.is_sample |= any(shot.worth > max(last.worth, 1) for last in before)
        is_due = since_anchor >= every and (shot.is_sample or every == 1)
        shot.is_anchor = is_due or (not after and since_anchor > NEAR // 2)
        since_sample = 1 if shot.is_sample else since_sample + 1
        since_anchor = 1 if shot.is_anchor else since_anchor + 1
        yield shot


@dataclass
class Anchor:
    shot: Shot
    links: Links
    restored: Restored
    changed: np.ndarray
    """uint8 at half size: 255 where restoring changed anything. What was sharp is not carried."""

    @classmethod
    def of(cls, shot: Shot, links: Links, restore: Callable[[np.ndarray], Restored]) -> "Anchor":
        pixels = shot.pixels()
        source = merged(shot, pixels, links)
        restored = restore(source)
        changed = where_changed(source, restored.image)
        image = cv2.copyTo(restored.image, changed, pixels.copy())
        return cls(shot, links, Restored(image, restored.blur), halved(changed))

    def layers_for(self, shot: Shot) -> list[Layer]:
        return [
            Layer(self.shot, link, self.restored.image, CARRY_LEVELS, usable=self.changed)
            for link in self.links.get(shot, ())
        ]

    def averaged_with(self, others: list["Anchor"]) -> "Anchor":
        """It gains a blur that only the others found, and passes that on to the frames beside it."""
        others = [other for other in others if other.restored.blur and other.links.get(self.shot)]
        if not others:
            return self
        layers = [layer for other in others for layer in other.layers_for(self.shot)]
        image = blended(self.shot, self.restored.image, 1, layers)[0]
        gained = halved(where_changed(self.restored.image, image))
        blur = self.restored.blur or (others[0].restored.blur if gained.any() else None)
        return replace(self, restored=Restored(image, blur), changed=np.maximum(self.changed, gained))


def where_changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """HW uint8: 255 where they differ, and in the gaps where they agree by chance."""
    differs = np.bitwise_or.reduce(cv2.split(cv2.absdiff(before, after))) > 0
    return cv2.morphologyEx(255 * differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))


def merged(shot: Shot, pixels: np.ndarray, links: Links) -> np.ndarray:
    """With the luma of what moves averaged over the samples, which thins noise and compression."""
    layers = [
        Layer(other, link.reversed(), other.luma, MERGE_LEVELS, other.worth)
        for other in links
        if other.is_sample
        for link in links[other]
    ]
    if not layers:
        return pixels
    change = cv2.subtract(blended(shot, shot.luma, shot.worth, layers)[0], shot.luma, dtype=cv2.CV_16S)
    change = cv2.merge([change] * (pixels.size // change.size))
    depth = cv2.CV_8U if pixels.itemsize == 1 else cv2.CV_16U
    return cv2.addWeighted(pixels, 1, change, WHITE[pixels.dtype] / 255, 0, dtype=depth)


def carried(
    shot: Shot, pixels: np.ndarray, anchors: list[Anchor], restore: Callable[[np.ndarray], Restored]
) -> Restored:
    """The shot painted from the anchors. `restore` is given a map of what they miss, to lie beneath them."""
    layers = [layer for anchor in anchors for layer in anchor.layers_for(shot)]
    image, matched = blended(shot, pixels, UNRESTORED_WEIGHT, layers)
    blurs = [anchor.restored.blur for anchor in anchors if anchor.links.get(shot)]
    if (mask := missed(shot, matched)).any() and (alone := restore(mask)).blur:
        image, blurs = blended(shot, alone.image, UNRESTORED_WEIGHT, layers)[0], [*blurs, alone.blur]
    return Restored(image, None if np.array_equal(image, pixels) else next(filter(None, blurs), None))


def missed(shot: Shot, matched: np.ndarray) -> np.ndarray:
    """The shot's map of movement, in those boxes whose detail is not `matched`."""
    assert shot.moving is not None
    mask = np.zeros_like(shot.moving)
    for box in shot.boxes:
        detail = np.abs(cv2.Laplacian(shot.grey[box], cv2.CV_32F)) * shot.inside(box)[0]
        covered = matched[box] / (matched[box] + UNRESTORED_WEIGHT)
        if (detail * covered).sum() < LEAST_COVERED * detail.sum():
            mask[box] = shot.moving[box]
    return mask

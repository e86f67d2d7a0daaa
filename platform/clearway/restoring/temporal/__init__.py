"""Deblurs a video as a sequence: finds what moves, restores it in some frames, and carries it to the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from clearway.motion import Movement
from clearway.restoring.overlap import overlapped
from clearway.restoring.restorer import Restored
from clearway.restoring.temporal.carrying import Anchor, carried
from clearway.restoring.temporal.movement import AROUND, with_movement
from clearway.restoring.temporal.shots import Shot, Window, windows
from clearway.restoring.temporal.tracking import Link, follow, tracks_of

REACH = 12
"""How many frames each way an anchor is carried."""

Restore = Callable[[Shot, np.ndarray, Movement | None], Restored]
"""Given a shot and its pixels."""


def restored_in_sequence(
    shots: Iterable[Shot], restore: Restore
) -> Iterator[tuple[Shot, np.ndarray, Restored]]:
    """Each wanted shot, with its pixels before and after."""

    def anchored(window: Window[Shot]) -> tuple[Shot, Anchor | None]:
        before, shot, after = window
        # Moving an interlaced picture would mix its fields, so each is restored by itself.
        if (
            shot.is_interlaced
            or not shot.is_anchor
            or not any(near.is_wanted for near in (shot, *before, *after))
        ):
            return shot, None
        pixels, links = shot.pixels(), follow(shot, before, after)
        movement = (
            None
            if shot.moving is None
            else Movement(shot.full_size(shot.moving), tracks_of(links, before, after))
        )
        return shot, Anchor.of(shot, pixels, restore(shot, pixels, movement), links)

    def composed(window: Window[tuple[Shot, Anchor | None]]) -> tuple[Shot, np.ndarray, Restored]:
        before, (shot, own), after = window
        near = [
            (distance, anchor)
            for side in (before, after)
            for distance, (_, anchor) in enumerate(side)
            if anchor
        ]
        links: list[tuple[Anchor, Link]] = [
            (anchor, link)
            for _, anchor in sorted(near, key=lambda entry: entry[0])
            for link in anchor.links[shot]
        ]
        pixels = shot.pixels()
        restored, missed = carried(shot, pixels, own, links)
        if missed is None or missed.any():
            alone = restore(shot, pixels, None if missed is None else Movement(shot.full_size(missed)))
            np.copyto(restored.image, alone.image, where=alone.image != pixels)
            restored = replace(restored, blur=restored.blur or alone.blur)
        return shot, pixels, restored

    anchors = overlapped(anchored, windows(map(with_movement, windows(shots, AROUND)), REACH))
    return overlapped(composed, (window for window in windows(anchors, REACH) if window[1][0].is_wanted))

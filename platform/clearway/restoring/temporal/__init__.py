"""Deblurs a video as a sequence: finds what moves, restores it in some frames, and carries it to the rest."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from clearway.motion import Movement
from clearway.restoring.overlap import overlapped
from clearway.restoring.restorer import Restored
from clearway.restoring.temporal.carrying import Anchor, carried
from clearway.restoring.temporal.frozen import with_holds
from clearway.restoring.temporal.movement import AROUND, with_movement
from clearway.restoring.temporal.shots import Restore, Shot, Window, windows
from clearway.restoring.temporal.tracking import follow, tracks_of

REACH = 16
"""How many frames each way an anchor is carried."""


def restored_in_sequence(
    shots: Iterable[Shot], restore: Restore
) -> Iterator[tuple[Shot, np.ndarray, Restored]]:
    """Each wanted shot, with its pixels before and after."""

    def anchored(window: Window[Shot]) -> tuple[Shot, Anchor | None]:
        before, shot, after = window
        is_needed = shot.is_anchor and any(near.is_wanted for near in (shot, *before, *after))
        # Moving an interlaced picture would mix its fields, so each is restored by itself.
        if not is_needed or shot.moving is None or shot.held or shot.is_interlaced:
            return shot, None
        pixels, links = shot.pixels(), follow(shot, before, after)
        movement = Movement(shot.full_size(shot.moving), tracks_of(links, before, after))
        return shot, Anchor.of(shot, pixels, restore(shot, pixels, movement), links)

    def composed(window: Window[tuple[Shot, Anchor | None]]) -> tuple[Shot, np.ndarray, Restored]:
        before, (shot, own), after = window
        pixels = shot.pixels()
        if shot.moving is None:
            return shot, pixels, restore(shot, pixels, None)
        if shot.held:
            return shot, pixels, shot.held(pixels)
        nearest_first = filter(None, itertools.chain(*itertools.zip_longest(before, after)))
        restored, missed = carried(shot, pixels, own, [anchor for _, anchor in nearest_first if anchor])
        if missed.any():
            alone = restore(shot, pixels, Movement(shot.full_size(missed)))
            np.copyto(restored.image, alone.image, where=alone.image != pixels)
            restored.blur = restored.blur or alone.blur
        return shot, pixels, restored

    marked = with_holds(map(with_movement, windows(shots, AROUND)), restore)
    anchors = overlapped(anchored, windows(marked, REACH))
    return overlapped(composed, (window for window in windows(anchors, REACH) if window[1][0].is_wanted))

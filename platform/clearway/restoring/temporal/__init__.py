"""Deblurs a video as a sequence.

The model restores what moves in some frames, the anchors, each merged with other frames of the same vehicle.
Each anchor's result is averaged with the others, and the frames between are painted from those beside them.
"""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from clearway.motion import Movement
from clearway.restoring.overlap import overlapped
from clearway.restoring.restorer import Restored
from clearway.restoring.temporal.anchors import Anchor, carried, with_roles
from clearway.restoring.temporal.frozen import with_holds
from clearway.restoring.temporal.movement import AROUND, with_movement
from clearway.restoring.temporal.shots import Restore, Shot, Window, windows
from clearway.restoring.temporal.tracking import NEAR, follow, tracks_of

FAR = 32
"""How many frames apart frames may be, to be merged or averaged."""
FAR_PIXELS = 64_000_000
"""Large frames reach less far, since all that are in reach are held in memory."""

Entry = tuple[Shot, Anchor | None]


def restored_in_sequence(
    shots: Iterable[Shot], restore: Restore, every: int
) -> Iterator[tuple[Shot, np.ndarray, Restored]]:
    """Each wanted shot, with its pixels before and after. There must be at least one shot.

    Anchors are at least `every` frames apart, except for one that ends the sequence.
    """
    shots = iter(shots)
    first = next(shots)
    far = min(max(FAR_PIXELS // (4 * first.grey.size), NEAR), FAR)

    def anchored(window: Window[Shot]) -> Entry:
        before, shot, after = window
        # Moving an interlaced picture would mix its fields, so each is restored by itself.
        if not shot.is_anchor or shot.moving is None or shot.held or shot.is_interlaced:
            return shot, None
        if not any(other.is_wanted for other in (shot, *before, *after)):
            return shot, None
        links = follow(shot, before[:far], after[:far])
        movement = Movement(shot.full_size(shot.moving), tracks_of(links, before, after))
        return shot, Anchor.of(shot, links, lambda pixels: restore(shot, pixels, movement))

    def averaged(window: Window[Entry]) -> Entry:
        shot, own = window[1]
        return shot, own and own.averaged_with(anchors_around(window))

    def painted(window: Window[Entry]) -> tuple[Shot, np.ndarray, Restored]:
        shot, own = window[1]
        pixels = shot.pixels()
        if own:
            return shot, pixels, own.restored
        if shot.moving is None:
            return shot, pixels, restore(shot, pixels, None)
        if shot.held:
            return shot, pixels, shot.held(pixels)

        def alone(mask: np.ndarray) -> Restored:
            return restore(shot, pixels, Movement(shot.full_size(mask)))

        return shot, pixels, carried(shot, pixels, anchors_around(window), alone)

    shots = with_roles(itertools.chain([first], shots), every)
    marked = with_holds(map(with_movement, windows(shots, AROUND)), restore)
    entries = overlapped(anchored, windows(marked, far + NEAR), spacing=2 * NEAR)
    entries = overlapped(averaged, windows(entries, far), spacing=2 * NEAR)
    return overlapped(painted, (window for window in windows(entries, NEAR) if window[1][0].is_wanted))


def anchors_around(window: Window[Entry]) -> list[Anchor]:
    """The nearest first."""
    before, _, after = window
    entries = filter(None, itertools.chain(*itertools.zip_longest(before, after)))
    return [anchor for _, anchor in entries if anchor]

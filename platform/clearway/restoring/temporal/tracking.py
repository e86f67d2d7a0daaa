"""Follows what moves in one frame through the frames around it, as it shifts, grows and turns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from clearway.restoring.temporal.shots import Shot

NEAR = 11
"""How many frames away an anchor paints. Nearly every frame has one in reach on each side."""
PIXELS_PER_POINT = 600
FEWEST_POINTS = (5, 7, 7)
"""For each surface in one box: a vehicle's front and its side, or two that overlap."""
TOLERANCE_PX = 0.7
MOST_ERROR_LEVELS = 8
SPEED_FRAMES = 2
SEARCH = {
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    "winSize": (15, 15),
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
}


@dataclass
class Link:
    """One surface, in half-size pixels: the affine map to a frame from the anchor, and points on it there."""

    matrix: np.ndarray
    points: np.ndarray

    def reversed(self) -> "Link":
        matrix = cv2.invertAffineTransform(self.matrix)
        return Link(matrix, mapped(self.points, matrix))


Links = dict[Shot, list[Link]]


def follow(anchor: Shot, *sides: list[Shot]) -> Links:
    """A box is followed from frame to frame until it is lost, so it never passes to a vehicle like it."""
    links: Links = defaultdict(list)
    groups = list(landmarks(anchor))
    for side in sides if groups else ():
        starts, owners = np.concatenate(groups), np.repeat(range(len(groups)), [len(g) for g in groups])
        last, places, steps = anchor, starts, 0
        for distance, shot in visited(side):
            if shot.size != anchor.size or shot.is_interlaced or not len(starts):
                break
            expected = places + (places - starts) * np.float32((distance - steps) / max(steps, 1))
            (places, found), steps = located(anchor, starts, last, places, expected, shot), distance
            followed = np.zeros_like(found)
            for owner in np.unique(owners):
                if surfaces := list(fitted(starts, places, found & (owners == owner))):
                    links[shot] += surfaces
                    lost = ~found & (owners == owner)
                    places[lost] = mapped(starts[lost], surfaces[0].matrix)
                    followed |= owners == owner
            last, starts, places, owners = shot, starts[followed], places[followed], owners[followed]
    return links


def visited(side: list[Shot]) -> Iterator[tuple[int, Shot]]:
    """With their distances: every frame that is NEAR, and then the samples."""
    return ((distance, shot) for distance, shot in enumerate(side, 1) if distance <= NEAR or shot.is_sample)


def tracks_of(links: Links, before: list[Shot], after: list[Shot]) -> np.ndarray:
    """N × (x, y, dx, dy) at full size: the anchor's points, and how far each moves in a frame."""
    tracks = [np.empty((0, 4))]
    for sign, side in ((-1, before[:SPEED_FRAMES]), (1, after[:SPEED_FRAMES])):
        # The last frame is the one least misled by a repeated picture.
        for link in links[side[-1]] if side else ():
            starts = link.reversed().points
            tracks.append(2 * np.hstack([starts, sign * (link.points - starts) / len(side)]))
    return np.concatenate(tracks)


def landmarks(shot: Shot) -> Iterator[np.ndarray]:
    """N × (x, y) corners inside each box that moves."""
    for rows, columns in shot.boxes:
        grey, (inside, inset_px) = shot.grey[rows, columns], shot.inside((rows, columns))
        most = max(grey.size // PIXELS_PER_POINT, 16)
        corners = cv2.goodFeaturesToTrack(grey, most, 0.005, max(inset_px, 2), mask=inside, blockSize=5)
        if corners is not None:
            yield corners.reshape(-1, 2) + np.array([columns.start, rows.start], np.float32)


def located(
    anchor: Shot, starts: np.ndarray, last: Shot, places: np.ndarray, expected: np.ndarray, shot: Shot
) -> tuple[np.ndarray, np.ndarray]:
    """Where the points are in `shot`, and which were found. Matched with the anchor, they do not drift."""
    # With the still background blacked out, the coarse levels of the search follow the vehicle.
    a, b = (cv2.multiply(s.grey, s.moving, scale=1 / 255) for s in (last, shot))  # type: ignore[arg-type]
    rough = cv2.calcOpticalFlowPyrLK(a, b, places, expected, maxLevel=4, **SEARCH)[0]  # type: ignore[call-overload]
    exact, status, error = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        anchor.grey, shot.grey, starts, rough, maxLevel=1, **SEARCH
    )
    return exact, (status.ravel() > 0) & (error.ravel() < MOST_ERROR_LEVELS)


def fitted(starts: np.ndarray, places: np.ndarray, chosen: np.ndarray) -> Iterator[Link]:
    """The map that most of the chosen points obey, then the one that most of the rest do."""
    starts, places = starts[chosen], places[chosen]
    for fewest in FEWEST_POINTS:
        if len(starts) < fewest:
            return
        matrix, obey = cv2.estimateAffine2D(starts, places, ransacReprojThreshold=TOLERANCE_PX, maxIters=200)
        if matrix is None or obey.sum() < fewest or not np.abs(matrix[:, :2] - np.eye(2)).max() < 0.4:
            return
        obey = obey.ravel() > 0
        yield Link(matrix, places[obey])
        starts, places = starts[~obey], places[~obey]


def mapped(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]

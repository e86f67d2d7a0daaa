"""Finds the photos, videos and pairs to train on."""

import functools
import itertools
import posixpath
from dataclasses import dataclass, replace

import cv2
import numpy as np

from clearway.errors import ClearwayError
from clearway.media.images import read_rgb
from clearway.media.kinds import IMAGE_SUFFIXES, MEDIA_SUFFIXES
from clearway.media.storage import Location
from clearway.media.tables import boxes_by_image, read_boxes
from clearway.progress import say

SHARP = "sharp"
BLURRED = ("blur", "blurred", "blur_gamma")
"""Folders that hold the other half of a `sharp` folder beside them. The first one present is used."""
SAME_SCENE = 0.7


@dataclass(frozen=True)
class Source:
    """One sharp photo or video."""

    name: str
    """Its path within the folder that it was found in."""
    sharp: Location
    degraded: Location | None
    group: str
    """Sources of one group show the same scene, so they stay on one side of the split."""
    boxes: tuple[tuple[int, int, int, int], ...] = ()


def find_sources(roots: list[Location], degraded: Location | None = None) -> list[Source]:
    found = {source.sharp: source for root in roots for source in sources_in(root, degraded, len(roots) > 1)}
    sources = list(found.values())
    if len({source.degraded is None for source in sources}) > 1:
        pair = next(source for source in sources if source.degraded)
        lone = next(source for source in sources if not source.degraded)
        raise ClearwayError(f"{pair.sharp} is half of a pair and {lone.sharp} is not; prepare them apart")
    return sources


def sources_in(root: Location, degraded: Location | None, is_one_of_many: bool) -> list[Source]:
    files = media_in(root)
    folders = {file.parent for file in files}
    beside = {folder for folder in folders if folder.name in BLURRED and folder.parent / SHARP in folders}
    if degraded and degraded != root:
        halves = by_key([file for file in media_in(degraded) if file.parent.name != SHARP], degraded)
    else:
        chosen = {next(f.parent / name for name in BLURRED if f.parent / name in beside) for f in beside}
        halves = by_key([file for file in files if file.parent in chosen], root)
        if degraded and not halves:
            raise ClearwayError(
                f"{root} is given as both sharp and degraded, but has no blur and sharp folders"
            )
    taken = set(halves.values())
    files = [file for file in files if file.parent not in beside and file not in taken]
    keys = {key(file, root) for file in files}
    for name, file in halves.items():
        if name not in keys:
            raise ClearwayError(f"No sharp image for {file}; pairs match by relative path")

    # A subfolder may hold consecutive frames, unless it is only a wrapper around all the photos.
    wrapped = len({file.parent for file in files}) == 1 and not beside
    photos = [file for file in files if file.suffix in IMAGE_SUFFIXES]
    folder_of = {file: "" if wrapped else posixpath.dirname(key(file, root)) for file in photos}
    loose = [file for file in photos if not folder_of[file]]
    if (is_one_of_many and beside) or look_consecutive(loose):
        folder_of |= dict.fromkeys(loose, ".")
    sources = []
    for file in files:
        name = key(file, root)
        if name not in halves and (degraded or any(file.parent == f.parent / SHARP for f in beside)):
            raise ClearwayError(f"No degraded image for {file}; pairs match by relative path")
        sequence = folder_of.get(file)
        sources.append(
            Source(
                file.relative_to(root) or file.name, file, halves.get(name), f"{root.name}/{sequence or name}"
            )
        )
    return sources


def look_consecutive(photos: list[Location]) -> bool:
    """Whether files that are neighbours by name show one scene, judged on the coarse detail of a few."""

    @functools.cache
    def detail(file: Location) -> np.ndarray:
        small = cv2.resize(read_rgb(file), (32, 32), interpolation=cv2.INTER_AREA).astype(float)
        edges = (small - cv2.blur(small, (9, 9))).ravel()
        return edges / (np.linalg.norm(edges) + 1e-9)

    neighbours = list(itertools.pairwise(photos))
    likeness = [detail(a) @ detail(b) for a, b in neighbours[:: len(neighbours) // 7 + 1]]
    return bool(likeness and np.median(likeness) > SAME_SCENE)


def media_in(root: Location) -> list[Location]:
    files = [file for file in root.files() if file.suffix in MEDIA_SUFFIXES]
    if not files:
        raise ClearwayError(f"No images or videos in {root}")
    return files


def by_key(files: list[Location], root: Location) -> dict[str, Location]:
    keyed: dict[str, Location] = {}
    for file in files:
        if (twin := keyed.setdefault(key(file, root), file)) != file:
            raise ClearwayError(f"{twin} and {file} would pair with the same sharp image")
    return keyed


def key(file: Location, root: Location) -> str:
    """What the halves of a pair share: the relative path, less the suffix and a blur or sharp folder."""
    folder, name = posixpath.split(file.relative_to(root))
    if posixpath.basename(folder) in (SHARP, *BLURRED):
        folder = posixpath.dirname(folder)
    return posixpath.join(folder, posixpath.splitext(name)[0])


def with_boxes(sources: list[Source], table: Location) -> list[Source]:
    names = [source.name for source in sources]
    rows = read_boxes(table)
    boxes = boxes_by_image(rows, names, partial=True)
    if not (used := sum(map(len, boxes.values()))):
        raise ClearwayError(f"No box in {table} names one of the images, which have names like {names[0]!r}")
    if used < len(rows):
        say(f"{len(rows) - used} of the {len(rows)} boxes in {table} name other images, and are left out")
    return [
        replace(source, boxes=tuple((b.x, b.y, b.w, b.h) for b in boxes.get(name, [])))
        for source, name in zip(sources, names, strict=True)
    ]

"""Finds each input's target, and what other tools made of it, in folders or in videos."""

import itertools
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from clearway.errors import ClearwayError
from clearway.media.images import read_rgb
from clearway.media.kinds import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from clearway.media.storage import Location
from clearway.media.tables import Box, boxes_by_image
from clearway.progress import say

Pictures = dict[Location, tuple[str, np.ndarray]]
"""From each source, one picture and its name for messages."""


@dataclass
class Pair:
    name: str
    key: str
    """What `boxes` files its boxes under."""
    read: Callable[[], Pictures]


def image_files(source: Location) -> dict[str, Location]:
    """By relative path."""
    files = (file for file in source.files() if file.suffix in IMAGE_SUFFIXES)
    found = {file.relative_to(source) or file.name: file for file in files}
    if not found:
        raise ClearwayError(f"Found no images in {source}")
    return found


def stem(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.splitext(name)[0])


class ImagePairs:
    """Images pair by relative path, whatever their suffixes. Single files pair whatever their names."""

    def __init__(self, inputs: Location, targets: Location, outputs: list[Location]) -> None:
        self.inputs, self.targets = inputs, targets
        self.names, self.target_names = list(image_files(inputs)), list(image_files(targets))
        self.files = {source: self.counterparts(source) for source in {inputs, targets, *outputs}}
        self.count: int | None = len(self.names)
        if len(self.target_names) > len(self.names):
            say(f"Scoring the {self.count} of {len(self.target_names)} targets that have an input")

    def counterparts(self, source: Location) -> list[Location]:
        files = image_files(source)
        if len(self.names) == 1 and not source.is_dir():
            return [source]
        by_stem = defaultdict(list)
        for name, file in files.items():
            by_stem[stem(name)].append(file)
        matches = {name: [files[name]] if name in files else by_stem[stem(name)] for name in self.names}
        if missing := [name for name, found in matches.items() if not found]:
            more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
            raise ClearwayError(
                f"{source} has no image for {', '.join(missing[:5])}{more}; images pair by relative path"
            )
        for name, (first, *others) in matches.items():
            if others:
                raise ClearwayError(f"{name} may pair with {first} or {others[0]}; remove one")
        return [found[0] for found in matches.values()]

    def boxes(self, boxes: list[Box]) -> dict[str, list[Box]]:
        """Boxes name targets. Those of a single pair may name either of its files."""
        if self.targets.is_dir():
            return boxes_by_image(boxes, self.target_names)
        boxes_by_image(boxes, list({stem(name): name for name in self.names + self.target_names}.values()))
        return {self.targets.name: boxes}

    def pairs(self, wanted: Container[str]) -> Iterator[Pair]:
        for index, (name, target) in enumerate(zip(self.names, self.files[self.targets], strict=True)):
            yield Pair(name, target.relative_to(self.targets) or target.name, partial(self.read, index))

    def read(self, index: int) -> Pictures:
        return {source: (str(files[index]), read_rgb(files[index])) for source, files in self.files.items()}


class FramePairs:
    """Videos pair by frame number, counted from 0."""

    count: int | None = None

    def __init__(self, inputs: Location, targets: Location, outputs: list[Location], every: int) -> None:
        self.inputs, self.targets, self.every = inputs, targets, every
        self.sources = list(dict.fromkeys([inputs, targets, *outputs]))
        for source in self.sources:
            if source.suffix not in VIDEO_SUFFIXES:
                raise ClearwayError(f"{source} is not a video, so it cannot pair with {inputs}")

    def boxes(self, boxes: list[Box]) -> dict[str, list[Box]]:
        found = defaultdict(list)
        for box in boxes:
            if not box.file.isdecimal():
                raise ClearwayError(f"{box.origin}: {box.file!r} is not a frame number")
            found[str(int(box.file))].append(box)
        return found

    def pairs(self, wanted: Container[str]) -> Iterator[Pair]:
        """Evenly spaced frames, and those in `wanted`."""
        from clearway.evaluation.frames import scored_frames  # images need no PyAV

        for number, frames in enumerate(itertools.zip_longest(*map(scored_frames, self.sources))):
            pair = Pair(f"frame {number}", str(number), partial(self.named, number, frames))
            if any(frame is None for frame in frames):
                yield pair  # reading it names the video that ended early
                return
            if number % self.every == 0 or pair.key in wanted:
                yield pair

    def named(self, number: int, frames: tuple[Callable[[], np.ndarray] | None, ...]) -> Pictures:
        pictures = {}
        for source, frame in zip(self.sources, frames, strict=True):
            if frame is None:
                raise ClearwayError(f"{source} ends after {number} frames, so the videos may be out of step")
            pictures[source] = (f"Frame {number} of {source}", frame())
        return pictures


def pair_up(
    inputs: Location, targets: Location, outputs: list[Location], every: int
) -> ImagePairs | FramePairs:
    if inputs.suffix in VIDEO_SUFFIXES and not inputs.is_dir():
        return FramePairs(inputs, targets, outputs, every)
    return ImagePairs(inputs, targets, outputs)

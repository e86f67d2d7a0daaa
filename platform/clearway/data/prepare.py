"""Writes a dataset. The work comes in independent pieces, for Ray Data or for threads to run."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from clearway.data.examples import examples_of
from clearway.data.shards import MANIFEST, Dataset, Example, Manifest, shard_bytes
from clearway.data.sources import Source, find_sources, with_boxes
from clearway.data.split import shuffled, validation_groups
from clearway.errors import ClearwayError
from clearway.media.kinds import VIDEO_SUFFIXES
from clearway.media.storage import Location
from clearway.progress import progress

SHARD_ROWS = 16
MOST_THREADS = 8
"""Each holds a shard in memory."""


@dataclass
class Piece:
    """Sources to write, and then what came of them."""

    sources: list[Source]
    folder: Location
    split: str
    held_out: frozenset[bytes]
    """Digests of the validation images, so that a copy under another name stays out of training."""
    shards: dict[str, int] = field(default_factory=dict)
    scales: dict[int | None, Location] = field(default_factory=dict)
    digests: set[bytes] = field(default_factory=set)


Mapper = Callable[[Callable[[Piece], Piece], list[Piece]], Iterable[Piece]]


def map_in_threads(function: Callable[[Piece], Piece], pieces: list[Piece]) -> Iterator[Piece]:
    """The codecs release the GIL."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        yield from pool.map(function, pieces)


@dataclass(frozen=True)
class Preparation:
    """Making one checks the call, so mistakes show before any cluster starts."""

    roots: list[Location]
    folder: Location
    train: list[Source]
    validation: list[Source]

    @classmethod
    def plan(
        cls,
        roots: list[Location],
        folder: Location,
        degraded: Location | None = None,
        boxes: Location | None = None,
        validation: Location | None = None,
    ) -> "Preparation":
        if folder.exists() and any(f.suffix != ".parquet" and f.name != MANIFEST for f in folder.files()):
            raise ClearwayError(f"{folder} holds other files; give a new folder for the dataset")
        sources = find_sources(roots, degraded)
        if validation:
            inside = [s for s in sources if s.sharp.resolved().is_within(validation.resolved())]
            apart = [] if inside else find_sources([validation])
            if apart and bool(apart[0].degraded) != bool(sources[0].degraded):
                raise ClearwayError(
                    f"{validation} and the training data must both be pairs or both be sharp; "
                    "pairs for --val go in blur and sharp folders"
                )
            groups = {source.group for source in inside}
        else:
            apart, groups = [], validation_groups(sources)
        every = with_boxes(apart + sources, boxes) if boxes else apart + sources
        apart, sources = every[: len(apart)], every[len(apart) :]
        held = apart + [source for source in sources if source.group in groups]
        return cls(roots, folder, [source for source in sources if source.group not in groups], held)

    def write(self, mapper: Mapper = map_in_threads) -> Dataset:
        """The manifest is written last, so an unfinished dataset is never opened."""
        before = Dataset.open(self.folder).manifest if (self.folder / MANIFEST).exists() else None
        validation = self.write_split("validation", self.validation, frozenset(), mapper)
        held_out = frozenset(digest for piece in validation for digest in piece.digests)
        train = self.write_split("train", self.train, held_out, mapper)
        scales = {scale: file for piece in train + validation for scale, file in piece.scales.items()}
        if len(scales) > 1:
            raise ClearwayError(
                "Pairs differ in scale: " + ", ".join(f"×{s} in {f}" for s, f in scales.items())
            )
        if not shards_of(train):
            raise ClearwayError("Nothing is left to train on: every image is also in the validation split")
        manifest = Manifest(
            sources=[root.name for root in self.roots],
            pair_scale=next(iter(scales)),
            train=shards_of(train),
            validation=shards_of(validation),
        )
        (self.folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode())
        if before:
            stale = {*before.train, *before.validation} - {*manifest.train, *manifest.validation}
            for file in self.folder.files():
                if file.relative_to(self.folder) in stale:
                    file.delete()
        return Dataset(self.folder, manifest)

    def write_split(
        self, split: str, sources: list[Source], held_out: frozenset[bytes], mapper: Mapper
    ) -> list[Piece]:
        videos = [[source] for source in sources if source.sharp.suffix in VIDEO_SUFFIXES]
        photos = shuffled([source for source in sources if source.sharp.suffix not in VIDEO_SUFFIXES])
        lots = videos + [photos[start : start + SHARD_ROWS] for start in range(0, len(photos), SHARD_ROWS)]
        done = []
        with progress(f"Writing the {split} split", len(sources)) as bar:
            for piece in mapper(write_piece, [Piece(lot, self.folder, split, held_out) for lot in lots]):
                done.append(piece)
                bar.advance(len(piece.sources))
        return done


def shards_of(pieces: list[Piece]) -> dict[str, int]:
    return dict(sorted(shard for piece in pieces for shard in piece.shards.items()))


def write_piece(piece: Piece) -> Piece:
    """Shards are named by their content, so a manifest identifies its data exactly."""

    def examples() -> Iterator[Example]:
        for source in piece.sources:
            for example, scale in examples_of(source):
                digest = hashlib.sha256(example.sharp).digest()
                piece.scales[scale] = source.sharp
                piece.digests.add(digest)
                if digest not in piece.held_out:
                    yield example

    stream = examples()
    while rows := list(itertools.islice(stream, SHARD_ROWS)):
        data = shard_bytes(rows)
        shard = f"{piece.split}/{hashlib.sha256(data).hexdigest()[:16]}.parquet"
        (piece.folder / shard).write_bytes(data)
        piece.shards[shard] = len(rows)
    return piece

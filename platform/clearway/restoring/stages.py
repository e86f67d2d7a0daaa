"""The stages that every restore goes through, in this process, on Ray or through a server.

    Task ─split→ Still or Piece ─restore→ an image's output, or a video's part ─join→ the video's output

Only `restore` needs the model. A stage never raises for a file: it gives a failed Outcome instead.
PyTorch is imported where it is used, so that a server's client starts without it.
"""

import functools
import hashlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from clearway.errors import ClearwayError
from clearway.media import images
from clearway.media.kinds import CONTAINERS, IMAGE_FORMATS, MEDIA_SUFFIXES, VIDEO_SUFFIXES
from clearway.media.storage import Outage
from clearway.media.video import containers
from clearway.media.video.segments import Segment, cut
from clearway.media.video.source import NotVideo, looks_like_video, open_video
from clearway.restoring.assembly import Video, assemble, remarks_on
from clearway.restoring.ledger import Ledger
from clearway.restoring.records import Findings, Record
from clearway.restoring.tasks import Advance, Outcome, State, Task

if TYPE_CHECKING:
    from clearway.restoring.restorer import Restorer

HEAD_BYTES = 1 << 20


@dataclass
class Still:
    task: Task
    source_sha256: str
    data: bytes
    ending: str


@dataclass
class Piece:
    task: Task
    source_sha256: str
    segment: Segment
    codec: str
    share: float


@dataclass
class PartDone:
    task: Task
    index: int


Event = Still | Piece | PartDone | Video | Advance | Outcome


def split(task: Task) -> Iterator[Event]:
    try:
        head = task.source.read_bytes(HEAD_BYTES)
        if images.is_still(head, task.source.suffix):
            yield admit_image(
                task, head if len(head) < HEAD_BYTES else task.source.read_bytes(images.MAX_BYTES)
            )
        elif task.source.suffix in VIDEO_SUFFIXES or images.format_of(head) or looks_like_video(head):
            yield from split_video(task)
        else:
            raise NotVideo("not an image or a video" if head else "the file is empty")
    except Exception as error:
        is_other = isinstance(error, NotVideo) and task.source.suffix not in MEDIA_SUFFIXES
        yield Outcome(task, "skipped") if is_other and not task.is_alone else failure(task, error)


def admit_image(task: Task, data: bytes) -> Still | Outcome:
    ledger, format = Ledger(task, hashlib.sha256(data).hexdigest()), task.job.options.format or ""
    if record := ledger.finished():
        return success(task, "already done", record)
    if task.is_alone and format in CONTAINERS:
        raise ClearwayError(f"it is an image, and {format[1:]} is a format for video")
    is_misnamed = format in IMAGE_FORMATS and IMAGE_FORMATS[format] != IMAGE_FORMATS.get(task.target.suffix)
    ending = format if is_misnamed else ""
    ledger.check_free(task.output(ending).name)
    return Still(task, ledger.source_sha256, data, ending)


def split_video(task: Task) -> Iterator[Event]:
    options = task.job.options
    with task.source.on_disk() as file, open_video(file) as source:
        ledger = Ledger(task, file.sha256())
        if record := ledger.finished():
            yield success(task, "already done", record)
            return
        wanted = options.format if options.format in CONTAINERS else task.target.suffix
        container = None if options.format == ".png" else containers.choose(source, wanted or "")
        video = Video(
            task, ledger.source_sha256, container, containers.remarks(container, source, wanted or "")
        )
        if container:
            ledger.check_free(video.output.name)
        saved = ledger.work.stamps()
        for segment in cut(source):
            times = [packet.time for packet in segment.shown]
            if not options.spans(segment.seconds(min(times)), segment.seconds(max(times))):
                continue
            video.parts.append(segment.index)
            share = sum(len(packet.data) for packet in segment.shown) / (source.container.size or 1)
            if ledger.part(segment.index).name in saved:
                yield Advance(task, share, "done before")
                yield PartDone(task, segment.index)
            else:
                yield Piece(
                    task, ledger.source_sha256, segment, container.codec if container else "png", share
                )
        video.ends_early = source.ended_early() and options.end_s is None
    yield video


class Restoring(ABC):
    """The stage that calls the model, wherever that is. Events that are not work pass through it."""

    failed: Task | None = None

    @abstractmethod
    def restore_all(self, events: Iterable[Event]) -> Iterator[Event]: ...

    @abstractmethod
    def image_of(self, still: Still) -> tuple[bytes, Findings]: ...

    @abstractmethod
    def write_part(self, piece: Piece, sink: BinaryIO) -> Iterator[int]:
        """Yields the number of each frame that is done."""

    def at_once(self, event: Event) -> Iterable[Event]:
        return list(self.restore(event))

    def restore(self, event: Event) -> Iterator[Event]:
        try:
            if isinstance(event, Still):
                yield self.restore_still(event)
            elif not isinstance(event, Piece):
                yield event
            elif event.task != self.failed:  # the rest of a failed video would be wasted
                yield from self.restore_piece(event)
        except Exception as error:
            self.failed = event.task
            yield failure(event.task, error)

    def restore_still(self, still: Still) -> Outcome:
        ledger, output = Ledger(still.task, still.source_sha256), still.task.output(still.ending)
        data, findings = self.image_of(still)
        with ledger.work.scratch() as scratch, output.errors("write"):
            (scratch / "image").write_bytes(data)
            return success(still.task, "restored", ledger.publish({output.name: scratch / "image"}, findings))

    def restore_piece(self, piece: Piece) -> Iterator[Event]:
        ledger, segment = Ledger(piece.task, piece.source_sha256), piece.segment
        part, share = ledger.part(segment.index), piece.share / len(segment.shown)
        with ledger.work.scratch() as scratch, piece.task.target.errors("write"):
            with (scratch / "part").open("wb") as sink:
                for number in self.write_part(piece, sink):
                    yield Advance(piece.task, share, f"frame {number}")
            part.put(scratch / "part")
        yield PartDone(piece.task, segment.index)


class Worker(Restoring):
    """Holds the model in this process."""

    def __init__(self, restorer: "Restorer") -> None:
        self.restorer = restorer

    def restore_all(self, events: Iterable[Event]) -> Iterator[Event]:
        """Stills overlap with each other, and a segment's frames do within `restore_segment`."""
        from clearway.restoring.overlap import overlapped

        together, in_turn = functools.partial(overlapped, self.at_once), functools.partial(map, self.restore)
        for are_stills, run in itertools.groupby(events, lambda event: isinstance(event, Still)):
            yield from itertools.chain.from_iterable((together if are_stills else in_turn)(run))

    def image_of(self, still: Still) -> tuple[bytes, Findings]:
        from clearway.restoring.stills import restore_image

        restored = restore_image(self.restorer, still.data, still.task.job.options)
        return restored.data, Findings.of_pages(restored.blurs)

    def write_part(self, piece: Piece, sink: BinaryIO) -> Iterator[int]:
        from clearway.restoring.footage import restore_segment

        return restore_segment(self.restorer, piece.segment, piece.task.job.options, piece.codec, sink)


def join(video: Video) -> Outcome:
    try:
        return success(video.task, "restored", assemble(video))
    except Exception as error:
        return failure(video.task, error)


def success(task: Task, state: State, record: Record) -> Outcome:
    first, *rest = record.outputs
    output = task.target.parent if rest else task.target.parent / first
    return Outcome(task, state, remarks_on(record) if state == "restored" else [], output)


def failure(task: Task, error: Exception) -> Outcome:
    """Even a fault that we did not foresee is one file's fault, and must not end the others."""
    cause = (
        str(error)
        if isinstance(error, ClearwayError)
        else f"{type(error).__name__}: {error}".partition("\n")[0]
    )
    return Outcome(task, "failed", [cause], is_outage=isinstance(error, Outage))

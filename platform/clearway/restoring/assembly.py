"""Makes a video's output and its record from the restored parts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.media.video.containers import Container
from clearway.media.video.joining import join
from clearway.media.video.parts import BrokenPart, Entry, read_part
from clearway.media.video.source import open_video
from clearway.restoring.ledger import Ledger
from clearway.restoring.planning import frame_ending
from clearway.restoring.records import Damage, Findings, FoundBlur, Record, notice, strongest
from clearway.restoring.tasks import Task


@dataclass
class Video:
    """A video that has been cut. It can be assembled once all of its parts are done."""

    task: Task
    source_sha256: str
    container: Container | None
    """None for frames as PNG."""
    notes: list[str]
    parts: list[int] = field(default_factory=list)
    ends_early: bool = False

    @property
    def output(self) -> Location:
        suffix = self.container.suffix if self.container else ""
        return self.task.output("" if suffix == self.task.target.suffix else suffix)


def assemble(video: Video) -> Record:
    task, options = video.task, video.task.job.options
    ledger, findings = Ledger(task, video.source_sha256), Findings(notes=video.notes)
    frames = surviving_frames(video, ledger, findings)
    first = next(frames, None)
    if first is None:
        is_clip = options.start_s or options.end_s
        raise ClearwayError(
            "no frame lies between --start and --end" if is_clip else "no frame could be decoded"
        )
    frames = itertools.chain([first], frames)
    with ledger.work.scratch() as scratch, video.output.errors("write"):
        files = {}
        if video.container:
            file = files[video.output.name] = scratch / "video"
            with task.source.on_disk() as copy, open_video(copy) as source:
                span_s = (options.start_s, options.end_s)
                join(frames, source, file, video.container, notice(task.job.model_sha256), span_s)
            if first.source_bits > 10:
                findings.notes.append(f"its {first.source_bits} bits became 10; --format png keeps them all")
        else:
            for frame in frames:
                file = files[task.output(frame_ending(frame.number)).name] = scratch / str(frame.number)
                file.write_bytes(frame.data)
        if task.source.stamps().get("") != task.stamp:
            raise ClearwayError("it changed while it was being restored")
        return ledger.publish(files, findings)


def surviving_frames(video: Video, ledger: Ledger, findings: Findings) -> Iterator[Entry]:
    """The frames that have a picture. What the parts say of all frames goes into `findings` on the way."""
    last = None
    for index in video.parts:
        blurs = []
        for entry in entries_of(ledger.part(index)):
            last = entry if last is None or entry.number > last.number else last
            if entry.is_damaged:
                findings.damaged_frames.append(
                    Damage(
                        frame=entry.number, seconds=entry.seconds, state="concealed" if entry.data else "lost"
                    )
                )
            if entry.blur:
                blurs.append(FoundBlur(frame=entry.number, **entry.blur))
            if entry.data:
                findings.frames += 1
                yield entry
        findings.blur += strongest(blurs)
    if video.ends_early and last:
        findings.damaged_frames.append(Damage(frame=last.number + 1, seconds=last.seconds, state="truncated"))
    findings.damaged_frames.sort(key=lambda damage: damage.frame)


def entries_of(part: Location) -> Iterator[Entry]:
    try:
        with part.on_disk() as copy, part.errors("read"), copy.reader() as file:
            yield from read_part(file)
    except BrokenPart:
        part.delete()
        raise


def remarks_on(record: Record) -> list[str]:
    """What a user should hear about an output without opening its record."""
    states = [damage.state for damage in record.damaged_frames]
    remarks = list(record.notes)
    if {"concealed", "lost"} & set(states):
        remarks.append(f"damaged frames: {states.count('concealed')} concealed, {states.count('lost')} lost")
    if "truncated" in states:
        remarks.append(f"it is truncated after {record.damaged_frames[-1].seconds:.2f} s")
    return remarks

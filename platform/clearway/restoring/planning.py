"""From two listings, and without opening any media: which source goes where, and which are done."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from clearway.errors import ClearwayError
from clearway.media.kinds import CONTAINERS, IMAGE_FORMATS, MEDIA_SUFFIXES, VIDEO_SUFFIXES
from clearway.media.listing import is_hidden
from clearway.media.storage import Location
from clearway.restoring.ledger import HIDDEN, done_key, ledger_of, record_files
from clearway.restoring.records import read_record
from clearway.restoring.tasks import Job, Outcome, Task

FRAME_ENDING = re.compile(r"-\d{6,}\.png$")


def frame_ending(number: int) -> str:
    return f"-{number:06}.png"


def plan(job: Job, source: Location, destination: Location) -> list[Task | Outcome]:
    """A task for each source that may need work, and an outcome for each of the rest."""
    if not source.exists():
        raise ClearwayError(f"{source} does not exist")
    if source.is_dir():
        return list(plan_folder(job, source, destination))
    return [plan_file(job, source, destination)]


def plan_file(job: Job, source: Location, destination: Location) -> Task:
    format = job.options.format
    if (
        destination.is_dir()
        or not destination.suffix
        or (format and destination.suffix not in MEDIA_SUFFIXES)
    ):
        target = destination / posixpath.basename(target_name(source.name, format))
    else:
        if target_name(destination.name, format) != destination.name:
            raise ClearwayError(f"--format does not agree with the name {destination.name}")
        if destination.suffix != source.suffix and destination.suffix not in VIDEO_SUFFIXES - set(CONTAINERS):
            job = replace(job, options=replace(job.options, format=format or destination.suffix))
        target = destination
    if target.resolved() == source.resolved():
        raise ClearwayError(f"The output would overwrite its source, {source}")
    if not (stamp := source.stamps().get("")):
        raise ClearwayError(f"{source} is neither a file nor a folder")
    return Task(job, source, stamp, target, is_alone=True)


def target_name(name: str, format: str | None) -> str:
    """A video's frames as PNG get a folder of their own."""
    stem, suffix = posixpath.splitext(name)
    is_image, is_video = suffix.lower() in IMAGE_FORMATS, suffix.lower() in VIDEO_SUFFIXES
    if is_video and format == ".png":
        return f"{stem}/{posixpath.basename(stem)}"
    applies = (is_image and format in IMAGE_FORMATS) or (is_video and format in CONTAINERS)
    return f"{stem}{format}" if applies and suffix.lower() != format else name


def targets_behind(output: str) -> Iterator[tuple[str, str]]:
    """Each target that an output of this name could belong to, and the kind of ending that it would have."""
    yield output, ""
    stem, suffix = posixpath.splitext(output)
    if suffix in MEDIA_SUFFIXES:
        yield stem, suffix
    if FRAME_ENDING.search(output):
        yield FRAME_ENDING.sub("", output), "frames"


def plan_folder(job: Job, source: Location, destination: Location) -> Iterator[Task | Outcome]:
    real_source, real_destination = source.resolved(), destination.resolved()
    if real_source == real_destination:
        raise ClearwayError(f"The outputs would overwrite their sources in {source}; choose another folder")
    present = destination.stamps()
    if "" in present:
        raise ClearwayError(f"{source} is a folder, so {destination} must be one that can be read too")
    stamps = inputs(source, real_destination)
    claims = defaultdict(list)
    for name in stamps:
        claims[target_name(name, job.options.format)].append(name)
    taken = defaultdict(set)
    for claimed in claims:
        for target, ending in targets_behind(claimed):
            if ending:
                taken[target].add(posixpath.basename(claimed))
    done = finished(present)

    for target, names in sorted(claims.items()):
        for name in names:
            task = Task(
                job, source / name, stamps[name], destination / target, frozenset(taken.get(target, ()))
            )
            if is_hidden(name):
                yield Outcome(task, "skipped")
            elif len(names) > 1:
                others = ", ".join(other for other in names if other != name)
                yield Outcome(task, "failed", [f"it and {others} map to one output, {task.target}"])
            elif real_source.is_within(real_destination) and (real_destination / target).is_within(
                real_source
            ):
                yield Outcome(task, "failed", [f"its output, {task.target}, would lie among the sources"])
            elif any(done_key(job, task.stamp, outputs) in keys for outputs, keys in done.get(target, ())):
                yield Outcome(task, "already done")
            else:
                yield task


def inputs(source: Location, real_destination: Location) -> dict[str, str]:
    """The files below `source`, less the destination, our records, and outputs of the others."""
    stamps, real_source = source.stamps(), source.resolved()
    if "" in stamps:
        raise ClearwayError(f"Cannot list {source}")
    if real_destination.is_within(real_source):
        inner = f"{real_destination.relative_to(real_source)}/"
        stamps = {name: stamp for name, stamp in stamps.items() if not name.startswith(inner)}
    ours = set()
    for ledger, files in record_files(stamps).items():
        for file in files:
            with suppress(ClearwayError):
                record = read_record(source / ledger / file)
                # A folder of outputs from elsewhere is a fair source: deblur first, and then upscale.
                if Location(record.source.name).resolved().is_within(real_source):
                    ours |= {ledger.rpartition(HIDDEN + "/")[0] + output for output in record.outputs}
    return {
        name: stamp for name, stamp in stamps.items() if name not in ours and f"/{HIDDEN}/" not in f"/{name}"
    }


def finished(present: dict[str, str]) -> dict[str, list[tuple[dict[str, str], set[str]]]]:
    """For each target with records: each set of files that may be its outputs, and the records' keys."""
    ledgers = record_files(present)
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, stamp in present.items():
        for group in () if is_hidden(name) else targets_behind(name):
            groups[group][posixpath.basename(name)] = stamp
    found = defaultdict(list)
    for (target, _), outputs in groups.items():
        if files := ledgers.get(ledger_of(target)):
            found[target].append((outputs, {file.split(".")[1] for file in files}))
    return found

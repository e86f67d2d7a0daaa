"""Checks outputs against their records."""

from collections.abc import Iterator
from dataclasses import dataclass

from clearway.errors import ClearwayError
from clearway.media.kinds import MEDIA_SUFFIXES
from clearway.media.listing import is_hidden
from clearway.media.storage import Location, StorageError
from clearway.restoring.ledger import ledger_of, record_files
from clearway.restoring.planning import targets_behind
from clearway.restoring.records import Record, read_record


@dataclass
class Verdict:
    output: Location
    fault: str | None = None
    source_checked: bool = False


def verify(place: Location, model_sha256: str | None = None) -> Iterator[Verdict]:
    """A verdict on each output at or below `place`, and on each image or video there that has no record."""
    if not place.exists():
        raise ClearwayError(f"{place} does not exist")
    if place.is_dir():
        listed = [place / name for name in place.stamps()]
        media = {f for f in listed if f.suffix in MEDIA_SUFFIXES and not is_hidden(f.relative_to(place))}
    else:
        folders = [Location(ledger_of(target)) for target, _ in targets_behind(place.uri)]
        listed, media = [folder / name for folder in folders for name in folder.stamps()], {place}
    sources = set()
    for ledger, names in sorted(record_files(file.uri for file in listed).items()):
        folder = Location(ledger).parent.parent
        target = folder / Location(ledger).name.removesuffix(".record")
        try:
            records = [read_record(Location(ledger) / name) for name in names]
        except ClearwayError as error:
            media.discard(target)
            yield Verdict(target, str(error))
            continue
        outputs = {folder / name for record in records for name in record.outputs}
        if not any(output.is_within(place) for output in outputs):
            continue  # the record of a neighbour with a similar name
        media -= outputs
        sources |= {Location(record.source.name) for record in records}
        # An interrupted run may leave a second record, of an output that it never wrote.
        verdicts = (check(folder, record, model_sha256) for record in records)
        yield min(verdicts, key=lambda verdict: bool(verdict.fault))
    for file in sorted(media - sources):
        yield Verdict(file, "it has no record")


def check(folder: Location, record: Record, model_sha256: str | None) -> Verdict:
    for name, sha256 in record.outputs.items():
        output = folder / name
        try:
            if output.sha256() != sha256:
                return Verdict(output, "it has changed since it was restored")
        except StorageError as error:
            return Verdict(output, str(error).replace(output.uri, "it"))
    if model_sha256 and model_sha256 != record.model.sha256:
        return Verdict(
            output, f"it was made by another model, {record.model.name} {record.model.sha256[:12]}"
        )
    try:
        is_same = Location(record.source.name).sha256() == record.source.sha256
    except StorageError:
        return Verdict(output)  # outputs are often handed over without their sources
    return Verdict(output, None if is_same else f"its source, {record.source.name}, has changed", True)

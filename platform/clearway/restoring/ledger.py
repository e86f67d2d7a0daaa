"""Keeps each output's record and unfinished work, and is the only code that writes an output.

For `photo.jpg`, the hidden folder `.clearway/photo.jpg.record/` beside it holds:

    <digest>.json         a record, written before its output, so that the output is never nobody's
    <digest>.<key>.json   the same record, renamed once the output is in place
    work/                 the finished parts of a video, and files being written

The key covers the model, the settings and the stamps of source and output. So a listing alone
shows what is done, and only a file whose key is missing need be read and hashed.
"""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from clearway.errors import ClearwayError
from clearway.media.storage import Location, StorageError
from clearway.restoring.records import Findings, Origin, Record, digest, read_record
from clearway.restoring.tasks import Job, Task

HIDDEN = ".clearway"
LONGEST_NAME_BYTES = 240


def ledger_of(target: str) -> str:
    """The folder for a target, in the same terms: relative, absolute or a URI."""
    folder, slash, name = target.rpartition("/")
    name = name if len(os.fsencode(name)) <= LONGEST_NAME_BYTES else digest(name)
    return f"{folder}{slash}{HIDDEN}/{name}.record"


def record_files(names: Iterable[str]) -> dict[str, list[str]]:
    """From a listing: the names of the records in each ledger."""
    found: dict[str, list[str]] = {}
    for name in names:
        ledger, _, file = name.rpartition("/")
        if file.endswith(".json") and ledger.split("/")[-2:-1] == [HIDDEN]:
            found.setdefault(ledger, []).append(file)
    return found


def done_key(job: Job, source_stamp: str, output_stamps: dict[str, str]) -> str:
    return digest([job.key, source_stamp, output_stamps])


class Ledger:
    def __init__(self, task: Task, source_sha256: str) -> None:
        self.task, self.source_sha256 = task, source_sha256
        self.folder = Location(ledger_of(task.target.uri))
        self.work = self.folder / "work"

    def part(self, index: int) -> Location:
        """Parts made from another source, model, setting or version have other names, and so are not used."""
        job = self.task.job
        return self.work / f"{digest([self.source_sha256, job.key, job.versions])}-{index:06}.part"

    @functools.cached_property
    def records(self) -> dict[str, Record | None]:
        """By file name. One that cannot be understood vouches for nothing."""
        found: dict[str, Record | None] = {}
        for name in (name for name in self.folder.stamps() if name.endswith(".json") and "/" not in name):
            try:
                found[name] = read_record(self.folder / name)
            except StorageError:
                raise
            except ClearwayError:
                found[name] = None
        return found

    def finished(self) -> Record | None:
        """The record of an intact output of this source and job. Copying or touching files redoes nothing."""
        wanted = (self.source_sha256, self.task.job.model_sha256, self.task.job.settings)
        for name, record in self.records.items():
            if not record or (record.source.sha256, record.model.sha256, record.settings) != wanted:
                continue
            if all(self.sha256_of(output) == sha256 for output, sha256 in record.outputs.items()):
                self.settle(name, record)
                return record
        return None

    def sha256_of(self, name: str) -> str | None:
        file = self.task.target.parent / name
        return file.sha256() if file.exists() else None

    def check_free(self, name: str) -> None:
        """Raises unless the name is unused, or is our own output for this source, just as we left it."""
        file = self.task.target.parent / name
        if name in self.task.taken:
            raise ClearwayError(f"another source also maps to {file}")
        if not (sha256 := self.sha256_of(name)):
            return
        if file.resolved() == self.task.source.resolved():
            raise ClearwayError("its output would overwrite it")
        record = next((r for r in self.records.values() if r and r.outputs.get(name) == sha256), None)
        if not record:
            raise ClearwayError(
                f"{file} is in the way: Clearway did not write it, or it has been changed since"
            )
        other = Location(record.source.name)
        is_another = (
            other.resolved() != self.task.source.resolved() and record.source.sha256 != self.source_sha256
        )
        if is_another and not self.task.is_alone and other.exists():
            raise ClearwayError(f"{file} is already the output of {other}")

    def publish(self, files: dict[str, Path], findings: Findings) -> Record:
        """`files` are in `work`'s scratch, by the names that they are to have."""
        for name in files:
            self.check_free(name)
        outputs = {name: Location.of(file).sha256() for name, file in files.items()}
        source = Origin(name=self.task.source.uri, sha256=self.source_sha256)
        record = self.task.job.record(source, outputs, findings)
        data = record.to_bytes()
        with self.work.scratch() as scratch, self.folder.errors("write"):
            (scratch / "record").write_bytes(data)
            (self.folder / f"{digest(data)}.json").put(scratch / "record")
        for name, file in files.items():
            (self.task.target.parent / name).put(file)
        self.settle(f"{digest(data)}.json", record)
        return record

    def settle(self, name: str, record: Record) -> None:
        """Clears away what this record replaces, and then marks it done."""
        parent = self.task.target.parent
        for old_name, old in self.records.items():
            for output, sha256 in old.outputs.items() if old else ():
                if output not in record.outputs and self.sha256_of(output) == sha256:
                    (parent / output).delete()
            if old_name != name:
                (self.folder / old_name).delete()
        if self.work.exists():
            self.work.delete_folder()
        stamps = {output: (parent / output).stamps().get("", "") for output in record.outputs}
        done = f"{name.partition('.')[0]}.{done_key(self.task.job, self.task.stamp, stamps)}.json"
        if done != name:
            (self.folder / name).rename(done)

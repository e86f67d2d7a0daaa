"""An uploaded clip, checked and then taken through the stages of a local restore in a temporary folder."""

import itertools
import os
import shutil
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from clearway.errors import ClearwayError
from clearway.media import images
from clearway.media.kinds import CONTAINERS, IMAGE_FORMATS, VIDEO_SUFFIXES
from clearway.media.storage import Location
from clearway.media.video.source import NotVideo, looks_like_video, open_video
from clearway.restoring.archive import in_process
from clearway.restoring.ledger import Ledger
from clearway.restoring.records import Origin
from clearway.restoring.restorer import Restorer
from clearway.restoring.stages import HEAD_BYTES
from clearway.restoring.tasks import Job, Outcome, Task
from clearway_serving.faults import Refusal
from clearway_serving.limits import Limits
from clearway_serving.messages import Result, Upload

FOLDER_PREFIX = "clearway-upload-"
SUBTYPES = {
    "mov": "quicktime",
    "matroska": "x-matroska",
    "mpegts": "mp2t",
    "avi": "x-msvideo",
    "flv": "x-flv",
}


def restore_clip(restorer: Restorer, upload: Upload, limits: Limits, unwanted: threading.Event) -> Result:
    head = upload.data[:HEAD_BYTES]
    suffix = upload.suffix if upload.suffix in VIDEO_SUFFIXES else suffix_by_content(head)
    if not (suffix or images.format_of(head) or looks_like_video(head)):
        raise Refusal("unsupported", "it is neither an image nor a video that Clearway reads")
    if upload.options.format in IMAGE_FORMATS:
        raise Refusal("bad_request", "it is a video; for its frames, use `clearway restore --format png`")
    with tempfile.TemporaryDirectory(prefix=f"{FOLDER_PREFIX}{os.getpid()}-") as folder:
        source = Location.of(folder) / f"upload{suffix}"
        with source.errors("write"):
            Path(source.path).write_bytes(upload.data)
        check_clip(source, restorer.scale, upload, limits)
        target = source.parent / f"restored{upload.options.format or suffix}"
        job = Job(restorer.name, restorer.sha256, upload.options)
        task = Task(job, source, source.stamps()[""], target, is_alone=True)
        with closing(in_process(restorer)([task])) as reports:
            outcome = next((r for r in reports if isinstance(r, Outcome) or unwanted.is_set()), None)
        if not isinstance(outcome, Outcome):
            raise Refusal("unavailable", "it was given up")
        if not outcome.output:
            cause = outcome.remarks[0].replace(f"{folder}/", "")
            raise Refusal("unavailable" if outcome.is_outage else "cannot_restore", cause)
        return result_of(task, outcome.output, upload)


def suffix_by_content(head: bytes) -> str:
    """A raw body has no name, and should still come back in its own container."""
    if head[4:8] == b"ftyp":
        return ".mov" if head[8:10] == b"qt" else ".mp4"
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return ".webm" if b"webm" in head[:64] else ".mkv"
    signs = {".avi": head[8:12] == b"AVI ", ".flv": head[:4] == b"FLV\1", ".ts": head[:565:188] == b"GGGG"}
    return next((suffix for suffix, is_found in signs.items() if is_found), "")


def check_clip(file: Location, scale: int, upload: Upload, limits: Limits) -> None:
    """Counts packets, since a header may promise fewer than there are."""
    try:
        with open_video(file) as source:
            packets = (packet for packet in source.packets() if packet.stream_index == source.video.index)
            frames = sum(1 for _ in itertools.islice(packets, limits.max_frames + 1))
            decoder = source.video.codec_context
            limits.check_pictures(decoder.width * decoder.height, scale, upload.options, frames)
    except NotVideo as error:
        raise Refusal("unsupported", str(error)) from error


def result_of(task: Task, output: Location, upload: Upload) -> Result:
    """The record names the sender's file, and not our copy of it."""
    (record,) = Ledger(task, "").records.values()
    if not record:
        raise ClearwayError("its record could not be read back")
    record.source = Origin(name=upload.name, sha256=record.source.sha256)
    record.outputs = {upload.output_name(output.suffix): record.outputs[output.name]}
    container = CONTAINERS[output.suffix]
    return Result(output.read_bytes(), f"video/{SUBTYPES.get(container, container)}", record)


def clear_leftovers() -> None:
    """Deletes the uploads of replicas on this machine that were killed while they worked."""
    for folder in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        try:
            os.kill(int(folder.name.removeprefix(FOLDER_PREFIX).partition("-")[0]), 0)
        except ProcessLookupError:
            shutil.rmtree(folder, ignore_errors=True)
        except (PermissionError, ValueError):
            continue  # another user's, or not ours at all

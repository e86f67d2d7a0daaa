"""A restore whose model is on a server. Files are read, cut, joined and recorded here, as in any other."""

import io
from collections.abc import Iterable, Iterator
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from typing import BinaryIO

import numpy as np

from clearway.media.images import encode_png
from clearway.media.video.parts import read_part
from clearway.restoring.archive import Runner, through
from clearway.restoring.client import Client
from clearway.restoring.options import Options
from clearway.restoring.records import Findings
from clearway.restoring.stages import Event, Piece, Restoring, Still
from clearway.restoring.tasks import Job
from clearway.restoring.wire import Order, SentSegment, pack, unpack


class Remote(Restoring):
    def __init__(self, client: Client, model: str, concurrency: int) -> None:
        self.client, self.model, self.concurrency = client, model, concurrency

    def restore_all(self, events: Iterable[Event]) -> Iterator[Event]:
        """In the order finished. It reads one event ahead of those that are being sent."""
        done: SimpleQueue[Iterable[Event]] = SimpleQueue()
        running = 0
        # Unlike an executor's, these threads do not hold up Ctrl-C while they wait for a reply.
        with ThreadPool(self.concurrency) as pool:
            for event in events:
                if not isinstance(event, Still | Piece):
                    yield event
                    continue
                pool.apply_async(self.at_once, [event], callback=done.put)
                running += 1
                while running > self.concurrency or not done.empty():
                    yield from done.get()
                    running -= 1
            for _ in range(running):
                yield from done.get()

    def image_of(self, still: Still) -> tuple[bytes, Findings]:
        job = still.task.job
        order = Order(model_sha256=job.model_sha256, options=job.options)
        findings, data = unpack(Findings, self.client.work(self.model, pack(order, still.data)))
        return data, findings

    def write_part(self, piece: Piece, sink: BinaryIO) -> Iterator[int]:
        job, segment = piece.task.job, piece.segment
        fields = {"segment": SentSegment.of(segment), "codec": piece.codec}
        order = Order.model_validate({"model_sha256": job.model_sha256, "options": job.options} | fields)
        part = self.client.work(self.model, pack(order, *(packet.data for packet in segment.packets)))
        sink.write(part)
        return (entry.number for entry in read_part(io.BytesIO(part)) if entry.data)


def on_server(url: str, model: str, options: Options, concurrency: int) -> tuple[Job, Runner]:
    client = Client(url, concurrency)
    served = client.model(model)
    if options.motion:  # one that the model cannot take is a wrong call, and not the fault of every file
        order = Order(model_sha256=served.sha256, options=Options(motion=options.motion))
        client.work(model, pack(order, encode_png(np.eye(2, dtype=np.uint8))))
    job = Job(served.recipe, served.sha256, options, served.versions)
    return job, through(Remote(client, model, concurrency))

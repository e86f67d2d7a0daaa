"""A model as a Ray Serve application of its own, so that replacing it disturbs nothing else."""

import asyncio
import functools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from ray import serve
from torch import Tensor

from clearway.devices import use_threads
from clearway.errors import ClearwayError, NotFinite
from clearway.media import images
from clearway.media.storage import StorageError
from clearway.networks.contract import Generator, Prediction
from clearway.restoring.overlap import MOST_AT_ONCE, overlapped
from clearway.restoring.restorer import Restorer
from clearway.restoring.stages import HEAD_BYTES
from clearway.restoring.tasks import versions
from clearway.restoring.wire import Order, ServedModel, unpack
from clearway.settings import Settings
from clearway.weights import Model, read_model
from clearway_serving.clips import clear_leftovers, restore_clip
from clearway_serving.environment import REPLICA, runtime_env
from clearway_serving.faults import Refusal
from clearway_serving.gateway import QUIET
from clearway_serving.limits import PATIENCE_S, Limits
from clearway_serving.messages import Answer, Result, Upload
from clearway_serving.orders import fill_order
from clearway_serving.stills import restore_still

BATCH_SIZE = 2 * MOST_AT_ONCE

Work = Callable[[], Result]


class Replicas(Settings):
    """What each replica of a model gets, and how many there may be."""

    threads: PositiveInt = 2
    cpus: NonNegativeFloat = 1
    """Those reserved from Ray. Fewer than `threads` lets models that are seldom busy together share cores."""
    gpus: float = Field(default=0, ge=0, le=1)
    min_replicas: NonNegativeInt = 1
    max_replicas: PositiveInt = 8


class Arguments(Replicas):
    model: str


class Unchanged(Generator):
    def forward(self, image: Tensor) -> Prediction:
        return Prediction([image])


class Replica:
    """Images and video have a thread each, so that no image waits for a clip."""

    def __init__(self, model: Model, threads: int, device: str) -> None:
        clear_leftovers()
        self.restorer = Restorer(model.generator, model.name, model.sha256, device)
        self.unchanged = Restorer(Unchanged(), "preview", device="cpu")
        self.model = ServedModel(
            name="", recipe=model.name, sha256=model.sha256, scale=self.restorer.scale, versions=versions()
        )
        self.stills, self.footage = (
            ThreadPoolExecutor(1, initializer=use_threads, initargs=(threads,)) for _ in range(2)
        )

    async def describe(self) -> ServedModel:
        return self.model

    async def restore(self, upload: Upload, limits: Limits) -> Answer:
        restorer = self.unchanged if upload.is_preview else self.restorer
        if images.is_still(upload.data[:HEAD_BYTES], upload.suffix):
            return await self.in_a_batch(functools.partial(restore_still, restorer, upload, limits))
        return await self.in_turn(functools.partial(restore_clip, restorer, upload, limits))

    async def work(self, message: bytes, limits: Limits) -> Answer:
        try:
            order, data = await asyncio.to_thread(unpack, Order, message)
        except ClearwayError as error:
            return Answer(self.model, Refusal("bad_request", str(error)))
        work = functools.partial(fill_order, self.restorer, order, data, limits)
        if order.segment:
            return await self.in_turn(work)
        return await self.in_a_batch(functools.partial(work, threading.Event()))

    async def in_turn(self, work: Callable[[threading.Event], Result]) -> Answer:
        """The event tells the work that nobody waits for it any more."""
        unwanted, loop = threading.Event(), asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self.footage, self.attempt, functools.partial(work, unwanted))
        finally:
            unwanted.set()

    async def in_a_batch(self, work: Work) -> Answer:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        queued = asyncio.ensure_future(self.batch((work, answer)))
        try:
            return await answer
        finally:
            queued.cancel()

    @serve.batch(max_batch_size=BATCH_SIZE, batch_wait_timeout_s=0)
    async def batch(self, requests: list[tuple[Work, asyncio.Future[Answer]]]) -> list[None]:
        """Those that came during the last batch share the cores, and none waits for the batch's end.

        They are not stacked into one tensor, so that none has a bearing on another's pixels.
        """
        loop, (works, futures) = asyncio.get_running_loop(), zip(*requests, strict=True)

        def settle(future: asyncio.Future[Answer], answer: Answer) -> None:
            if not future.cancelled():
                future.set_result(replace(answer, batch_size=len(works)))

        def run() -> None:
            for future, answer in zip(futures, overlapped(self.attempt, works), strict=True):
                loop.call_soon_threadsafe(settle, future, answer)

        await loop.run_in_executor(self.stills, run)
        return [None] * len(works)

    def attempt(self, work: Work) -> Answer:
        """Never raises, so that one request's fault is not its batch-mates'."""
        started = time.perf_counter()
        try:
            result: Result | Refusal = work()
        except Exception as error:
            result = refusal_for(error)
        return Answer(self.model, result, time.perf_counter() - started)


def refusal_for(error: Exception) -> Refusal:
    """A new one, since the old one's traceback holds the request's pixels."""
    if isinstance(error, Refusal):
        return Refusal(error.code, error.message)
    if isinstance(error, MemoryError | torch.OutOfMemoryError | StorageError):
        logging.getLogger("ray.serve").warning("Out of room: %r", error)
        return Refusal("unavailable", "the server is short of memory or disk")
    if isinstance(error, ClearwayError):
        return Refusal("internal" if isinstance(error, NotFinite) else "cannot_restore", str(error))
    logging.getLogger("ray.serve").error("A request failed", exc_info=error)
    return Refusal("internal", f"the server met a {type(error).__name__}; its log has more")


def application_of(model: Model, replicas: Replicas) -> serve.Application:
    """The weights travel with it, so every replica has the same, whatever becomes of their file."""
    deployment = serve.deployment(
        Replica,
        ray_actor_options={
            "num_cpus": replicas.cpus,
            "num_gpus": replicas.gpus,
            "runtime_env": runtime_env(REPLICA),
        },
        max_ongoing_requests=2 * BATCH_SIZE,
        autoscaling_config={
            "min_replicas": replicas.min_replicas,
            "max_replicas": replicas.max_replicas,
            "target_ongoing_requests": MOST_AT_ONCE,
            "upscale_delay_s": 5,
        },
        request_router_config={"max_backoff_s": 0.1},  # after longer, a full replica may have run dry
        max_surge_percent=1,  # rounds up to one: an old replica serves until its successor is ready
        graceful_shutdown_timeout_s=PATIENCE_S,
        graceful_shutdown_wait_loop_s=0.5,
        health_check_period_s=2,  # a dead replica is not started again until a check has missed it
        logging_config=QUIET,
    )
    return deployment.bind(model, replicas.threads, "cuda" if replicas.gpus else "cpu")


def application(arguments: Arguments) -> serve.Application:
    """For `serve deploy`."""
    return application_of(read_model(arguments.model), arguments)

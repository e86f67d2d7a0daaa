"""The stages of a restore on Ray Data, with a pool of actors that hold the model."""

import pickle
import warnings
from collections.abc import Iterator
from typing import Any

import ray
from ray.data import ActorPoolStrategy, TaskPoolStrategy

from clearway.cluster.mapping import patient
from clearway.cluster.placement import node_resources, usable_gpus
from clearway.media.kinds import IMAGE_SUFFIXES
from clearway.networks.contract import Generator
from clearway.restoring import stages
from clearway.restoring.archive import Reports, Runner, with_joins
from clearway.restoring.restorer import Restorer
from clearway.restoring.tasks import Task

IMAGES_PER_BLOCK = 8
RETRIES = 3

# Ray has no other way yet to bound retries, and one video is rightly one input.
warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated|The (max|min)imum number of concurrent")

Batch = dict[str, Any]
"""One row that holds a list. Each is a block of its own, and so can go to any actor."""


def packed(items: list[Any]) -> Batch:
    return {"items": [pickle.dumps(items)]}


def unpacked(batch: Batch) -> list[Any]:
    return [item for row in batch["items"] for item in pickle.loads(row)]


def split(batch: Batch) -> Iterator[Batch]:
    """Ray repeats a lost call and skips the blocks that it has, so a segment is always one block."""
    events = []
    for event in (event for task in unpacked(batch) for event in stages.split(task)):
        events.append(event)
        if isinstance(event, stages.Piece | stages.PartDone):
            yield packed(events)
            events = []
    yield packed(events)


class ModelActor:
    def __init__(self, generator: Generator, name: str, sha256: str, device: str | None) -> None:
        self.worker = stages.Worker(Restorer(generator, name, sha256, device))

    def __call__(self, batch: Batch) -> Batch:
        return packed(list(self.worker.restore_all(unpacked(batch))))


def blocks(tasks: list[Task], actors: int) -> Iterator[list[Task]]:
    """Images go a few at a time, since Ray's cost for a block is near the model's for a small image."""
    images = [task for task in tasks if task.source.suffix in IMAGE_SUFFIXES]
    size = max(1, min(IMAGES_PER_BLOCK, len(images) // (4 * actors)))
    yield from ([task] for task in tasks if task.source.suffix not in IMAGE_SUFFIXES)
    yield from (images[start : start + size] for start in range(0, len(images), size))


def on_cluster(restorer: Restorer, device: str | None) -> Runner:
    """One actor for each GPU, or where there are none, for each CPU. The model travels with them."""
    resources, gpus = ray.cluster_resources(), usable_gpus(node_resources(), device)
    actors = gpus or max(int(resources.get("CPU", 0)), 1)
    # The pool starts on the GPUs that are up, and an autoscaler adds the rest as work queues.
    at_first = min(max(int(resources.get("GPU", 0)), 1), gpus) or actors
    # Splitting and joining only move packets. If they asked for CPUs, the actors would leave them none.
    join = ray.remote(num_cpus=0, max_retries=RETRIES)(stages.join)

    def run(tasks: list[Task]) -> Reports:
        rows = [{"items": pickle.dumps(block)} for block in blocks(tasks, actors)]
        dataset = patient(ray.data.from_items(rows, override_num_blocks=len(rows)))
        dataset.context.target_max_block_size = 1  # or Ray would gather a whole video into one block
        dataset.context.max_errored_blocks = -1  # a file that kills every worker must not end the rest
        dataset = dataset.map_batches(
            split, batch_size=None, compute=TaskPoolStrategy(size=actors), num_cpus=0, max_retries=RETRIES
        ).map_batches(
            ModelActor,
            fn_constructor_args=(restorer.generator, restorer.name, restorer.sha256, device),
            batch_size=None,
            compute=ActorPoolStrategy(min_size=at_first, max_size=actors, max_tasks_in_flight_per_actor=2),
            num_cpus=0 if gpus else 1,
            num_gpus=1 if gpus else 0,
            max_task_retries=RETRIES,
        )
        events = (
            event
            for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0)
            for event in unpacked(batch)
        )
        yield from with_joins(events, lambda video: join.remote(video).future())

    return run

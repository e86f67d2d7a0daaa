"""Ray Data draws the batches, and Ray Train's workers run the training loop on them."""

import logging
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import ray
import ray.train
import ray.train.torch
import torch
from ray.train.v2._internal.execution import context
from ray.train.v2.api.config import LoggingConfig, RunConfig, ScalingConfig
from ray.train.v2.torch.torch_trainer import TorchTrainer

from clearway.cluster.mapping import patient
from clearway.cluster.placement import Placement, node_resources, place
from clearway.errors import ClearwayError
from clearway.progress import say
from clearway.training.batches import Batch, Chunks
from clearway.training.checkpoints import saved_step
from clearway.training.loop import Trainer, chunks_left, train_here
from clearway.training.run import Run

ATTEMPTS = 3
"""In a row from one checkpoint, before a fault is taken to be lasting."""


def checked_placement(run: Run, workers: int | None, device: str | None) -> Placement:
    placement = place(node_resources(), workers, device, int(ray.cluster_resources().get("GPU", 0)))
    for name, phase in run.recipe.phases.items():
        if phase.steps and phase.batch < placement.workers:
            raise ClearwayError(
                f"Phase '{name}' has a batch of {phase.batch}, too few for {placement.workers} workers"
            )
    return placement


def train_on_cluster(
    run: Run, workers: int | None, device: str | None, callbacks: Sequence[ray.train.UserCallback] = ()
) -> None:
    """After a lost worker or node, goes on from the last checkpoint.

    Ray Train's own retry would replay its datasets from their start, so each attempt builds new ones.
    """
    placement = checked_placement(run, workers, device)
    starts: list[int] = []
    while True:
        starts.append(saved_step(run))
        if starts[-1] == run.recipe.steps:  # only the model file is left to write
            return train_here(run, "cpu")
        kind = "GPU" if placement.on_gpus else "CPU"
        up, needed = ray.cluster_resources().get(kind, 0), placement.workers * (placement.cpus_each or 1)
        if up < needed:
            say(f"Waiting for the autoscaler or a new node: {up:g} of the {needed:g} {kind}s needed are up")
        try:
            trainer(run, placement, starts[-1], callbacks).fit()
            break
        except ray.train.TrainingFailedError as failure:
            cause = root_cause(failure)
            if isinstance(cause, ClearwayError):
                raise cause from None
            summary = f"{type(cause).__name__}: {str(cause).strip().splitlines()[0]}"
            if starts.count(starts[-1]) == ATTEMPTS:
                raise ClearwayError(
                    f"Training failed {ATTEMPTS} times at step {starts[-1]}: {summary}"
                ) from failure
            say(f"A worker failed ({summary}); going on from the last checkpoint")
    if not run.model_file.exists():
        raise ClearwayError(f"{run.out} was written on another node; give --out storage that all nodes share")


def trainer(
    run: Run, placement: Placement, step: int, callbacks: Sequence[ray.train.UserCallback]
) -> TorchTrainer:
    resources = {"GPU": 1.0} if placement.on_gpus else {"CPU": placement.cpus_each}
    logs = run.out / "ray"
    return TorchTrainer(
        work,
        train_loop_config={"run": run, "placement": placement, "step": step},
        datasets={chunks.phase: rows_of(chunks) for chunks in chunks_left(run, step, placement.workers)},
        scaling_config=ScalingConfig(
            num_workers=placement.workers, use_gpu=placement.on_gpus, resources_per_worker=resources
        ),
        run_config=RunConfig(
            uuid.uuid4().hex[:8],
            logs.path,
            logs.filesystem,
            callbacks=list(callbacks),
            logging_config=LoggingConfig("WARNING"),
        ),
    )


def rows_of(chunks: Chunks) -> ray.data.Dataset:
    """Each task reads a few shards from storage, and crops and degrades them.

    Workers take rows in no fixed order, so a resumed phase draws new ones lest it see any twice.
    """
    chunks = replace(chunks, variation=chunks.first_step)

    def draw(batch: dict[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
        yield from (chunks[int(index)] for index in batch["id"])

    indices = patient(ray.data.range(len(chunks), override_num_blocks=min(len(chunks), 2000)))
    return indices.map_batches(draw, batch_size=None)


def work(config: dict[str, Any]) -> None:
    placement: Placement = config["placement"]
    torch.set_num_threads(max(1, int(placement.cpus_each)))
    device = ray.train.torch.get_device()
    context.logger.setLevel(logging.WARNING)  # it repeats each report, and LoggingConfig does not reach it

    def feed(chunks: Chunks) -> Iterator[Batch]:
        rows = chunks.rows_per_step // placement.workers
        shard = ray.train.get_dataset_shard(chunks.phase)
        yield from shard.iter_torch_batches(batch_size=rows, device=device, prefetch_batches=2)

    local = Trainer(config["run"], device)
    if local.step != config["step"]:
        raise ClearwayError(
            f"This node sees other checkpoints in {local.run.out}; give storage that all nodes share"
        )
    local.train(feed, ray.train.report)


def root_cause(error: BaseException) -> BaseException:
    """Ray wraps a worker's or a task's exception several times."""
    failures = list(getattr(error, "worker_failures", {}).values())
    causes = [root_cause(inner) for inner in failures or [getattr(error, "cause", None)] if inner]
    return next(
        (cause for cause in causes if isinstance(cause, ClearwayError)), causes[0] if causes else error
    )

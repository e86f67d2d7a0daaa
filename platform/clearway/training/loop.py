"""Takes a run through its phases. Every worker runs this; the first one also writes."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator

import torch
import torch.distributed as distributed
from torch import Tensor, nn

from clearway.devices import choose_device
from clearway.errors import NotFinite
from clearway.progress import progress, say
from clearway.training.batches import Batch, Chunks, local_batches
from clearway.training.checkpoints import Checkpoint, latest_checkpoint, save_checkpoint
from clearway.training.journal import Journal
from clearway.training.learner import Learner
from clearway.training.run import Run
from clearway.training.step import Step
from clearway.weights import Card, write_model

CURVE_EVERY = 10

Feed = Callable[[Chunks], Iterable[Batch]]
"""Gives this worker its rows of each step in turn."""
Report = Callable[[dict[str, float]], None]
"""Is given the step and its validation scores, on every worker."""


def train_here(run: Run, device_name: str | None = None, report: Report | None = None) -> None:
    """In this process, with no Ray."""
    device = choose_device(device_name)
    Trainer(run, device).train(lambda chunks: local_batches(chunks, device), report)


def chunks_left(run: Run, step: int, workers: int) -> list[Chunks]:
    """One for each phase that is unfinished after `step` steps."""
    left = []
    for name, phase in run.recipe.phases.items():
        if step < phase.steps:
            left.append(
                Chunks(run.dataset, run.recipe, name, step, workers * math.ceil(phase.batch / workers))
            )
        step = max(step - phase.steps, 0)
    return left


class Trainer:
    def __init__(self, run: Run, device: torch.device) -> None:
        self.run, self.recipe = run, run.recipe
        shared = distributed.is_initialized()
        self.rank, self.workers = (distributed.get_rank(), distributed.get_world_size()) if shared else (0, 1)
        self.generator, self.discriminator = run.networks()
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        networks = {"generator": self.generator, "average": self.average, "discriminator": self.discriminator}
        self.networks = {name: network for name, network in networks.items() if network is not None}
        self.resumed = latest_checkpoint(run) or Checkpoint(0, 0, {})
        for name, network in self.networks.items():
            if self.resumed.step:
                network.load_state_dict(self.resumed.parts[name])
            if device.type == "cuda" and self.workers > 1 and network is not self.average:
                nn.SyncBatchNorm.convert_sync_batchnorm(network)
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.step = self.resumed.step
        self.started = time.monotonic() - self.resumed.training_s

    def train(self, feed: Feed, report: Report | None = None) -> None:
        left = chunks_left(self.run, self.step, self.workers)
        if not left and self.run.model_file.exists():
            return  # written again, it would have another hash
        if self.rank:
            for _ in self.steps(left, feed):
                if report and self.run.validates_at(self.step):
                    report({"step": self.step})
            return

        if self.step:
            say(f"Resuming at step {self.step} of {self.recipe.steps}")
        journal = Journal(self.run, self.step)
        with progress("Training", self.recipe.steps, self.step) as bar:
            for phase, terms, learners in self.steps(left, feed):
                bar.advance(note=f"{phase}: " + ", ".join(f"{k} {v:.4g}" for k, v in terms.items()))
                ends_phase = self.step in self.recipe.phase_ends
                if ends_phase or self.step % CURVE_EVERY == 0:
                    journal.record(self.step, "loss", terms)
                if ends_phase or self.step % self.recipe.checkpoint_every == 0:
                    save_checkpoint(self.run, self.step, self.training_s, self.networks | learners)
                if self.run.validates_at(self.step):
                    journal.validate(self.step, self.average)
                    journal.flush()
                    if report:
                        report({"step": self.step, **journal.scores})
        if not left:
            journal.validate(self.step, self.average)
        write_model(self.run.model_file, self.average, self.card(journal.scores))

    def steps(
        self, left: list[Chunks], feed: Feed
    ) -> Iterator[tuple[str, dict[str, float], dict[str, Learner]]]:
        """Takes each step that is left, and gives its phase, its terms and the learners to checkpoint."""
        for chunks in left:
            phase = self.recipe.phases[chunks.phase]
            step = Step(self.recipe, phase, self.generator, self.discriminator)
            learners = {f"{chunks.phase}.{name}": learner for name, learner in step.learners.items()}
            for name, learner in learners.items():
                learner.load_state_dict(self.resumed.parts.get(name, {}))
            for index, batch in zip(range(chunks.first_step, phase.steps), feed(chunks), strict=True):
                yield chunks.phase, self.advance(step, batch, index), learners

    def advance(self, step: Step, batch: Batch, index: int) -> dict[str, float]:
        """One step. A batch that does not divide among the workers is still the recipe's size in all."""
        size = step.phase.batch
        rows = len(range(self.rank, size, self.workers))
        terms = step(
            {column: values[:rows] for column, values in batch.items()}, index, rows * self.workers / size
        )
        self.step += 1
        values = self.mean_over_workers(torch.stack(list(terms.values())) * rows / size)
        for name, value in zip(terms, values, strict=True):
            if not math.isfinite(value):
                raise NotFinite(
                    f"The {name} loss is {value} at step {self.step}; the last good checkpoint is kept"
                )
        self.update_average(min(self.recipe.ema_decay, index / (index + 9)))
        return dict(zip(terms, values, strict=True))

    def mean_over_workers(self, shares: Tensor) -> list[float]:
        if self.workers > 1:
            distributed.all_reduce(shares)
        return shares.tolist()

    @torch.no_grad()
    def update_average(self, decay: float) -> None:
        for mean, now in zip(
            self.average.state_dict().values(), self.generator.state_dict().values(), strict=True
        ):
            if mean.is_floating_point():
                mean.lerp_(now, 1 - decay)

    @property
    def training_s(self) -> float:
        return round(time.monotonic() - self.started, 1)

    def card(self, scores: dict[str, float]) -> Card:
        return Card(
            recipe=self.recipe,
            data_sources=self.run.dataset.manifest.sources,
            steps=self.step,
            training_s=self.training_s,
            validation=scores,
            init_sha256=self.run.init_sha256,
        )

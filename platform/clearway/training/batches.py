"""A phase's batches, drawn in chunks that depend only on the seed, the phase and their place in it.

So chunks can be drawn on any machine, and a resumed run needs no saved position.
"""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from clearway.data.contract import Pair
from clearway.data.crops import Scene
from clearway.data.shards import Dataset
from clearway.recipes.recipe import Recipe

CHUNK_PIXELS = 8_000_000
"""Enough crops to repay decoding the photos, and few enough that each photo gives only several."""
CHUNK_SHARDS = 4

Batch = dict[str, Tensor]
"""`degraded` and `sharp` as NHWC uint8; `motion`, `bend_rad` and `tracked` if simulated;
 `known` if crops may be padded.

`chance` is uniform in 0..1. It is all the randomness that a step uses, so no random state need be saved.
"""


@dataclass(frozen=True)
class Chunks:
    """The chunks of a phase from `first_step` on, each as arrays of `rows_per_step` rows a step."""

    dataset: Dataset
    recipe: Recipe
    phase: str
    first_step: int
    rows_per_step: int
    variation: int = 0
    """Another value gives other batches."""

    @property
    def steps_each(self) -> int:
        return max(1, min(CHUNK_PIXELS // self.recipe.crops.size_px**2, 1024) // self.rows_per_step)

    @property
    def starts(self) -> range:
        first = self.first_step - self.first_step % self.steps_each
        return range(first, self.recipe.phases[self.phase].steps, self.steps_each)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> dict[str, np.ndarray]:
        recipe, phase, start = self.recipe, self.recipe.phases[self.phase], self.starts[index]
        rng = np.random.default_rng([recipe.seed, zlib.crc32(self.phase.encode()), start, self.variation])
        shards = list(self.dataset.manifest.train)
        chosen = rng.choice(len(shards), min(CHUNK_SHARDS, len(shards)), replace=False)
        grey = phase.trains == "estimator"  # it looks at luma alone
        scenes = [Scene.of(example, grey) for shard in chosen for example in self.dataset.read(shards[shard])]
        count = min(self.steps_each, phase.steps - start) * self.rows_per_step
        degradation = recipe.degradation_in(phase)
        rows = [self.row(recipe.crops.draw(scenes, degradation, rng), grey) for _ in range(count)]
        columns = {column: np.stack([row[column] for row in rows]) for column in rows[0]}
        columns["chance"] = rng.random(count, np.float32)
        done = max(self.first_step - start, 0) * self.rows_per_step
        return {column: values[done:] for column, values in columns.items()}

    def row(self, pair: Pair, grey: bool) -> dict[str, np.ndarray]:
        row = {"degraded": np.atleast_3d(pair.degraded)} | ({} if grey else {"sharp": pair.sharp})
        if pair.motion is not None:
            row["motion"], row["bend_rad"] = (
                pair.motion.astype(np.float32),
                np.array(pair.bend_rad, np.float32),
            )
            row["tracked"] = row["motion"] * pair.is_tracked
        if scale := self.dataset.manifest.pair_scale:
            lacking = self.recipe.crops.size_px // scale - np.array([*pair.degraded.shape[:2]])
            pad = np.array([*zip(lacking // 2, lacking - lacking // 2, strict=True), (0, 0)])
            row["degraded"], row["sharp"] = (
                np.pad(pair.degraded, pad, "edge"),
                np.pad(pair.sharp, pad * scale, "edge"),
            )
            row["known"] = np.pad(np.ones((*pair.sharp.shape[:2], 1), np.uint8), pad * scale)
        return row


def local_batches(chunks: Chunks, device: torch.device) -> Iterator[Batch]:
    """Beside a GPU, the idle cores draw ahead."""
    processes = 0 if device.type == "cpu" else min((os.cpu_count() or 1) - 1, 16)
    for chunk in DataLoader(chunks, None, num_workers=processes, pin_memory=device.type == "cuda"):  # type: ignore[arg-type]
        for start in range(0, len(chunk["degraded"]), chunks.rows_per_step):
            yield {column: rows[start : start + chunks.rows_per_step] for column, rows in chunk.items()}

"""A run's state, as safetensors files in OUT/checkpoints. Each appears whole or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from clearway.errors import ClearwayError, NotFinite
from clearway.media.storage import Location
from clearway.recipes import differences, validated
from clearway.recipes.recipe import Recipe
from clearway.training.run import Run
from clearway.weights.container import pack, read_fields, unpack

FORMAT_VERSION = 1
KEPT = 2
FREE_TO_CHANGE = {"checkpoint_every", "validate_every"}


@dataclass
class Checkpoint:
    step: int
    training_s: float
    parts: dict[str, dict[str, Tensor]]
    """The state dictionary of each network and learner."""


def checkpoint_files(run: Run) -> list[Location]:
    folder = run.out / "checkpoints"
    return [file for file in folder.files() if file.name.startswith("step-")] if folder.exists() else []


def save_checkpoint(run: Run, step: int, training_s: float, parts: Mapping[str, Any]) -> None:
    tensors = {
        f"{name}/{key}": value for name, part in parts.items() for key, value in part.state_dict().items()
    }
    for key, value in tensors.items():
        if not value.isfinite().all():
            raise NotFinite(f"{key} is not finite at step {step}; the last good checkpoint is kept")
    fields = {
        "step": step,
        "training_s": training_s,
        "recipe": run.recipe.model_dump(mode="json"),
        "data_sha256": run.data_sha256,
        "init_sha256": run.init_sha256,
    }
    file = run.out / f"checkpoints/step-{step:09}.safetensors"
    file.write_bytes(pack(tensors, "checkpoint", FORMAT_VERSION, fields))
    for old in checkpoint_files(run)[:-KEPT]:
        old.delete()


def saved_step(run: Run) -> int:
    """The step that the run would go on from. No tensor is read."""
    file = latest_file(run)
    return own_fields(run, file)["step"] if file else 0


def latest_checkpoint(run: Run) -> Checkpoint | None:
    if not (file := latest_file(run)):
        return None
    fields = own_fields(run, file)
    tensors, _ = unpack(file.read_bytes(), str(file), "checkpoint", FORMAT_VERSION)
    parts: dict[str, dict[str, Tensor]] = {}
    for entry, value in tensors.items():
        name, _, key = entry.partition("/")
        parts.setdefault(name, {})[key] = value
    return Checkpoint(fields["step"], fields["training_s"], parts)


def latest_file(run: Run) -> Location | None:
    files = checkpoint_files(run)
    if not files and run.model_file.exists():
        raise ClearwayError(f"{run.model_file} already exists; give a new --out")
    return files[-1] if files else None


def own_fields(run: Run, file: Location) -> dict[str, Any]:
    """Refuses a checkpoint that belongs to a different run."""
    fields = read_fields(file, "checkpoint", FORMAT_VERSION)
    changed = differences(
        validated(fields["recipe"]), run.recipe, *Recipe.model_fields.keys() - FREE_TO_CHANGE
    )
    if fields["data_sha256"] != run.data_sha256:
        changed = "--data is not the same"
    if fields["init_sha256"] != run.init_sha256:
        changed = "--init is not the same"
    if changed:
        raise ClearwayError(f"{run.out} holds a different run: {changed}. Give a new --out")
    return fields

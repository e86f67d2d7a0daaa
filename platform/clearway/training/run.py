"""What to train, on what and where, checked before any work starts."""

import hashlib
from dataclasses import dataclass, replace
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from clearway.data.prepare import Preparation
from clearway.data.shards import MANIFEST, Dataset
from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.networks.contract import Generator
from clearway.progress import say
from clearway.recipes import lasting, read_recipe, with_steps, with_values
from clearway.recipes.recipe import Recipe
from clearway.weights import RUN_MODEL, read_model


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    dataset: Dataset
    out: Location
    init_weights: dict[str, Tensor] | None = None
    init_sha256: str | None = None
    extra_scores: frozenset[str] = frozenset()
    """Slower validation scores to add: `perceptual` and `plates`."""
    validate_from: int = 0
    validate_like: Recipe | None = None
    """Whose crops and degradation make the validation pairs, so that runs of differing recipes compare."""

    @classmethod
    def plan(
        cls,
        recipe_name: str,
        data: str,
        out: str,
        steps: int | None = None,
        small: bool = False,
        init: str | None = None,
        changes: list[str] | None = None,
    ) -> "Run":
        """A plain folder of photos is prepared first, into OUT/data."""
        start = read_model(init) if init else None
        recipe = read_recipe(recipe_name, small, changes or (), start.card.recipe if start else None)
        source, folder = Location.of(data), Location.of(out)
        if (source / MANIFEST).exists():
            dataset = Dataset.open(source)
        elif folder.resolved().is_within(source.resolved()):
            raise ClearwayError(
                f"--out lies inside {source}, so a run's pictures would become its training data"
            )
        else:
            dataset = prepared(source, folder / "data")
        if dataset.manifest.pair_scale:
            recipe = without_estimator(recipe, fine_tuning=bool(start))
        elif not find_spec("av"):
            recipe = without_h264(recipe)
        if not recipe.steps:
            raise ClearwayError("The recipe has no steps to take")
        recipe = recipe if steps is None else lasting(recipe, steps)
        run = cls(recipe, dataset, folder)
        if start:
            run = replace(run, init_weights=start.generator.state_dict(), init_sha256=start.sha256)
        run.check()
        return run

    @property
    def model_file(self) -> Location:
        return self.out / RUN_MODEL

    @property
    def data_sha256(self) -> str:
        return hashlib.sha256(self.dataset.manifest.model_dump_json(include={"train"}).encode()).hexdigest()

    def validates_at(self, step: int) -> bool:
        since = step - self.validate_from
        return step in self.recipe.phase_ends or (since > 0 and since % self.recipe.validate_every == 0)

    def check(self) -> None:
        recipe, pair_scale = self.recipe, self.dataset.manifest.pair_scale
        generator, _ = self.networks()
        scale = pair_scale or recipe.degradation.scale
        if scale != generator.scale:
            origin = "the data's pairs are" if pair_scale else "the degradation is"
            raise ClearwayError(f"The generator scales by {generator.scale}, but {origin} at ×{scale}")
        for name, phase in recipe.phases.items():
            if not phase.steps:
                continue
            if phase.trains == "estimator" and not recipe.degradation.labels_motion:
                raise ClearwayError(
                    f"Phase '{name}' needs motion labels, which this degradation does not give"
                )
            generator.part(phase.trains)
        if any(phase.steps and phase.loss.vgg for phase in recipe.phases.values()):
            recipe.vgg.check()

    def networks(self) -> tuple[Generator, nn.Module | None]:
        """As they are at step zero, the same on every worker."""
        torch.manual_seed(self.recipe.seed)
        generator, size_px = self.recipe.generator.build(), self.recipe.crops.size_px
        generator.check_crop(size_px)
        if self.init_weights:
            generator.load_state_dict(self.init_weights)
        adversary = self.recipe.adversary
        return generator, adversary.network.build(size_px - 2 * generator.rim_px) if adversary else None


def prepared(source: Location, parent: Location) -> Dataset:
    """Named by the files' stamps, so a resumed run finds its data, and a changed folder cannot replace it."""
    folder = parent / hashlib.sha256(repr(sorted(source.stamps().items())).encode()).hexdigest()[:8]
    return (
        Dataset.open(folder) if (folder / MANIFEST).exists() else Preparation.plan([source], folder).write()
    )


def without_estimator(recipe: Recipe, fine_tuning: bool) -> Recipe:
    """Real pairs do not say how the scene moved, so they cannot train an estimator."""
    skipped = [name for name, phase in recipe.phases.items() if phase.trains == "estimator" and phase.steps]
    if skipped and not fine_tuning:
        raise ClearwayError(
            "Real pairs cannot train the motion estimator; start from a model, as in --init deblur"
        )
    for name in skipped:
        say(f"Skipping phase '{name}': real pairs have no motion labels, so the estimator stays as it is")
    return with_steps(
        recipe, {name: phase.steps * (name not in skipped) for name, phase in recipe.phases.items()}
    )


def without_h264(recipe: Recipe) -> Recipe:
    """For a machine with no PyAV. The model's card then shows what it was really trained on."""
    changes = {}
    for name, phase in recipe.phases.items():
        if phase.steps and getattr(recipe.degradation_in(phase), "predicted_share", 0):
            say(f"PyAV is not installed, so phase '{name}' has JPEG and WebP in place of H.264")
            changes[f"phases.{name}.degradation.predicted_share"] = 0
    return with_values(recipe, changes)

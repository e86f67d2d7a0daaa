"""A sweep's plan, and the record of its trials in OUT/sweep.json, from which it resumes."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.recipes import differences, with_values
from clearway.recipes.recipe import Recipe
from clearway.training.run import Run
from clearway.training.validation import Validator
from clearway.tuning.space import Space, Values, clipped, ends, every_point, is_discrete, own_value

FORMAT_VERSION = 1
CHECKS = 4
"""Validations in a trial, and so chances to stop it."""
OBJECTIVES = {"plates": ["plates_net", "plates", "confident_wrong"]}
"""The score that ranks trials and then its parts, where that is not simply the score of the same name."""


class Trial(BaseModel):
    values: Values
    state: Literal["running", "finished", "stopped", "diverged", "failed"] = "running"
    step: int = 0
    scores: dict[str, float] = {}
    fault: str = ""


class Record(BaseModel):
    version: int = FORMAT_VERSION
    recipe: Recipe
    terms: dict[str, str | None]
    """All else that must stay the same for trials to be compared."""
    trials: dict[str, Trial] = {}
    """By folder name, in the order started."""


@dataclass(frozen=True)
class Plan:
    """What is left of a sweep."""

    count: int
    first: list[Values]
    """Points of the space to try before any that a searcher proposes."""
    over: list[Trial]
    may_repeat: bool
    """Whether a searcher is likely to propose a point twice."""


@dataclass
class Sweep:
    base: Run
    space: Space
    objective: str
    record: Record

    @classmethod
    def open(cls, run: Run, space: Space, objective: str) -> "Sweep":
        """Checks the ends of every range, and takes up the record in `run.out` if there is one."""
        start = min(first_step_changed(run.recipe, key) for key in space)
        recipe = with_values(run.recipe, {"validate_every": max((run.recipe.steps - start) // CHECKS, 1)})
        scores = frozenset({"perceptual", objective})
        base = replace(run, recipe=recipe, extra_scores=scores, validate_from=start, validate_like=recipe)
        if not Validator(base).pairs:
            raise ClearwayError("Trials are ranked on the validation split, and this data has none")
        for key, dimension in space.items():
            for value in ends(dimension):
                with_values(recipe, {key: value})
            if run.init_sha256 and key.startswith("generator."):
                raise ClearwayError(f"{key} cannot be searched with --init, which fixes the generator")
            phase = recipe.phases.get(key.split(".")[1]) if key.startswith("phases.") else None
            if phase and not phase.steps and not key.endswith(".steps"):
                raise ClearwayError(f"Searching {key} would change nothing, since that phase has no steps")
        terms = {
            "--data": run.data_sha256,
            "--init": run.init_sha256,
            "--objective": objective,
            "--search": str(space),
        }
        sweep = cls(base, space, objective, Record(recipe=recipe, terms=terms))
        if sweep.file.exists():
            sweep.record = sweep.stored()
        elif run.model_file.exists():
            raise ClearwayError(f"{run.model_file} already exists; give a new --out")
        return sweep

    @property
    def file(self) -> Location:
        return self.base.out / "sweep.json"

    def stored(self) -> Record:
        try:
            old = Record.model_validate_json(self.file.read_bytes())
        except ValidationError as error:
            raise ClearwayError(
                f"{self.file} does not describe a sweep that this Clearway can read"
            ) from error
        if old.version > FORMAT_VERSION:
            raise ClearwayError(f"{self.file} was written by a newer Clearway; upgrade to read it")
        changed = [
            f"{name} is not the same" for name, term in self.record.terms.items() if old.terms[name] != term
        ]
        if cause := ", ".join(changed) or differences(old.recipe, self.record.recipe, *Recipe.model_fields):
            raise ClearwayError(f"{self.base.out} holds a different sweep: {cause}. Give a new --out")
        return old

    @property
    def own_values(self) -> Values:
        return {key: own_value(self.base.recipe, key) for key in self.space}

    @property
    def shown_scores(self) -> list[str]:
        """The first ranks the trials."""
        own = OBJECTIVES.get(self.objective, [self.objective])
        return list(dict.fromkeys([*own, "psnr", "ssim", "perceptual"]))

    @property
    def metric(self) -> str:
        return self.shown_scores[0]

    @property
    def higher_is_better(self) -> bool:
        return self.objective != "perceptual"

    def score_of(self, trial: Trial) -> float:
        """A record from before misreads were scored has only the share of plates read."""
        return trial.scores.get(self.metric, trial.scores.get(self.objective, 0))

    def plan(self, trials: int) -> Plan:
        """The recipe's own values come first, and then the trials that were cut short."""
        known = self.record.trials.values()
        over = [trial for trial in known if trial.state not in {"running", "failed"}]
        # A searcher would propose the points of a small space again and again.
        grid = every_point(self.space, trials) or []
        done = [clipped(trial.values, self.space) for trial in over]
        first: list[Values] = []
        for values in (self.own_values, *(trial.values for trial in known), *grid):
            if (point := clipped(values, self.space)) not in done + first:
                first.append(point)
        count = max((len(grid) or trials) - len(over), 0)
        return Plan(count, first, over, may_repeat=not grid and is_discrete(self.space))

    def values_at(self, point: Values) -> Values:
        """A searcher knows the recipe's own values by the nearest point of its space."""
        return self.own_values if point == clipped(self.own_values, self.space) else point

    def name_of(self, values: Values) -> str:
        digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:8]
        return "recipe" if values == self.own_values else digest

    def run_of(self, values: Values) -> Run:
        out = self.base.out / f"trials/{self.name_of(values)}"
        return replace(self.base, recipe=with_values(self.base.recipe, values), out=out)

    def note(self, values: Values, **news: object) -> Trial:
        name = self.name_of(values)
        trial = self.record.trials[name] = self.record.trials.get(name, Trial(values=values)).model_copy(
            update=news
        )
        self.file.write_bytes(self.record.model_dump_json(indent=1).encode())
        return trial

    def ranked(self) -> dict[str, Trial]:
        """Finished trials first. Ties go to fidelity, and then to the earlier trial."""

        def rank(item: tuple[str, Trial]) -> tuple[int, float, float]:
            trial = item[1]
            if trial.state not in {"finished", "stopped"}:
                return 2, 0, 0
            score = self.score_of(trial)
            return (
                trial.state != "finished",
                -score if self.higher_is_better else score,
                -trial.scores["psnr"],
            )

        return dict(sorted(self.record.trials.items(), key=rank))


def first_step_changed(recipe: Recipe, key: str) -> int:
    """Until then all trials are alike, so none may be stopped."""
    table, name = (*key.split("."), "")[:2]
    for (phase_name, phase), end in zip(recipe.phases.items(), recipe.phase_ends, strict=True):
        if (table, name) == ("phases", phase_name) or (table == "adversary" and phase.loss.adversarial):
            return end - phase.steps
    return 0

"""Ray Tune runs a sweep's trials: Optuna proposes them, and ASHA stops the worse ones early."""

import contextlib
import sys
import uuid
import warnings
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.integration.ray_train import TuneReportCallback
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from clearway.cluster.placement import node_resources
from clearway.cluster.train import checked_placement, train_on_cluster
from clearway.errors import ClearwayError, NotFinite
from clearway.progress import say
from clearway.training.loop import train_here
from clearway.tuning.space import Values, clipped, every_point
from clearway.tuning.sweep import Sweep
from clearway.weights import read_model

RANDOM_TRIALS = 5
"""Before Optuna begins to model the objective."""


def values_of(sweep: Sweep, config: Values) -> Values:
    """Optuna knows the recipe's own values by the nearest point of its space."""
    return sweep.own_values if config == clipped(sweep.own_values, sweep.space) else config


def trial(config: Values, sweep: Sweep, workers: int | None, device: str | None) -> None:
    """Its last report says how it ended."""
    try:
        run = sweep.run_of(values_of(sweep, config))
        if workers == 0:
            train_here(run, device, tune.report)
        else:
            train_on_cluster(run, workers, device, [TuneReportCallback()])
        card = read_model(run.model_file.uri).card
        tune.report({"step": card.steps, **card.validation, "state": "finished"})
    except ClearwayError as error:
        state = "diverged" if isinstance(error, NotFinite) else "failed"
        tune.report({"state": state, "fault": str(error), "done": True})  # or the searcher asks for a score


class Halving(ASHAScheduler):
    """The recipe's own values always run to the end, and so does a trial that has only to save its model."""

    def __init__(self, sweep: Sweep) -> None:
        recipe = sweep.base.recipe
        last, first = recipe.steps - sweep.base.validate_from, recipe.validate_every
        super().__init__("lead", max_t=last, grace_period=first, reduction_factor=2, stop_last_trials=False)
        self.sweep = sweep

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        values, step = values_of(self.sweep, trial.config), result["step"]
        decision = super().on_trial_result(
            tune_controller, trial, result | {"lead": step - self.sweep.base.validate_from}
        )
        at_end = step >= self.sweep.run_of(values).recipe.steps
        return self.CONTINUE if at_end or values == self.sweep.own_values else decision


class Recorder(tune.Callback):
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.sweep.note(values_of(self.sweep, trial.config), state="running")

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        news: dict[str, Any] = {key: result[key] for key in ("step", "state", "fault") if key in result}
        if "psnr" in result:
            names = {"psnr", "ssim", "input_psnr", *self.sweep.base.extra_scores}
            news["scores"] = {name: result[name] for name in sorted(names)}
        self.sweep.note(values_of(self.sweep, trial.config), **news)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        values = values_of(self.sweep, trial.config)
        noted = self.sweep.note(values, state=trial.last_result.get("state", "stopped"))
        say(f"Trial {self.sweep.name_of(values)} {noted.state} at step {noted.step} {noted.fault}".rstrip())

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        fault = str(trial.get_error()).strip().splitlines()[-1]
        self.sweep.note(values_of(self.sweep, trial.config), state="failed", fault=fault)


def tune_on_cluster(sweep: Sweep, trials: int, workers: int | None, device: str | None) -> None:
    """Runs what is left of `trials`. Tune's own resume unpickles its folder, so ours is used."""
    known = list(sweep.record.trials.values())
    over = [trial for trial in known if trial.state not in {"running", "failed"}]
    # Optuna would propose the points of a small space again and again.
    grid = every_point(sweep.space, trials) or []
    trials = len(grid) or trials
    if len(over) >= trials:
        return
    gpus = 0 if device == "cpu" else int(sum(node.get("GPU", 0) for node in node_resources()))
    if device == "cuda" and not gpus:
        raise ClearwayError("--device is cuda, but the cluster has no GPUs")
    if workers == 0:
        resources = {"GPU": 1.0} if gpus else {"CPU": 1.0}
        at_once = gpus or int(ray.cluster_resources().get("CPU", 1))
    else:
        # A trial only waits for its workers. Any share of a CPU would leave Ray Data without a whole one.
        resources, workers = {"memory": 1e6}, workers or 1
        at_once = max(gpus // checked_placement(sweep.base, workers, device).workers, 1)

    if not grid and not any(
        isinstance(axis, optuna.distributions.FloatDistribution) for axis in sweep.space.values()
    ):
        at_once = 1  # two trials at one point would share a folder

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.filterwarnings("ignore", module="ray.tune|optuna")
    unfinished = [trial.values for trial in known if trial not in over] if known else [sweep.own_values]
    taken = [
        clipped(values, sweep.space) for values in (sweep.own_values, *(trial.values for trial in known))
    ]
    unfinished += [point for point in grid if point not in taken]
    mode = "max" if sweep.merit({sweep.objective: 1}) > 0 else "min"
    search = OptunaSearch(
        sweep.space,
        sweep.objective,
        mode,
        points_to_evaluate=[clipped(values, sweep.space) for values in unfinished],
        # A resumed sweep with the same seed would propose the same points again.
        sampler=optuna.samplers.TPESampler(
            seed=sweep.base.recipe.seed + len(known), n_startup_trials=RANDOM_TRIALS
        ),
    )
    for done in over:
        score = done.scores.get(sweep.objective, 0)
        search.add_evaluated_point(clipped(done.values, sweep.space), score, error=done.state == "diverged")

    logs = sweep.base.out / "ray"
    tuner = tune.Tuner(
        tune.with_resources(
            tune.with_parameters(trial, sweep=sweep, workers=workers, device=device), resources
        ),
        tune_config=tune.TuneConfig(
            mode, sweep.objective, search, Halving(sweep), trials - len(over), max_concurrent_trials=at_once
        ),
        run_config=tune.RunConfig(
            uuid.uuid4().hex[:8], logs.path, logs.filesystem, verbose=0, callbacks=[Recorder(sweep)]
        ),
    )
    with contextlib.redirect_stdout(sys.stderr):  # Tune prints a banner, and stdout is for the results
        tuner.fit()

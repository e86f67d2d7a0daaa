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

from clearway.cluster.placement import node_resources, usable_gpus
from clearway.cluster.train import checked_placement, train_on_cluster
from clearway.errors import ClearwayError, NotFinite
from clearway.progress import say
from clearway.training.loop import train_here
from clearway.tuning.space import Values, clipped
from clearway.tuning.sweep import Plan, Sweep
from clearway.weights import read_model

RANDOM_TRIALS = 5
"""Before Optuna begins to model the objective."""


def trial(config: Values, sweep: Sweep, workers: int | None, device: str | None) -> None:
    """Its last report says how it ended."""
    try:
        run = sweep.run_of(sweep.values_at(config))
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
        values, step = self.sweep.values_at(trial.config), result["step"]
        decision = super().on_trial_result(
            tune_controller, trial, result | {"lead": step - self.sweep.base.validate_from}
        )
        at_end = step >= self.sweep.run_of(values).recipe.steps
        return self.CONTINUE if at_end or values == self.sweep.own_values else decision


class Recorder(tune.Callback):
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.sweep.note(self.sweep.values_at(trial.config), state="running")

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        news: dict[str, Any] = {key: result[key] for key in ("step", "state", "fault") if key in result}
        if "psnr" in result:
            names = {"input_psnr", *self.sweep.shown_scores}
            news["scores"] = {name: result[name] for name in sorted(names)}
        self.sweep.note(self.sweep.values_at(trial.config), **news)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        values = self.sweep.values_at(trial.config)
        noted = self.sweep.note(values, state=trial.last_result.get("state", "stopped"))
        say(f"Trial {self.sweep.name_of(values)} {noted.state} at step {noted.step} {noted.fault}".rstrip())

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        fault = str(trial.get_error()).strip().splitlines()[-1]
        self.sweep.note(self.sweep.values_at(trial.config), state="failed", fault=fault)


def searcher(sweep: Sweep, plan: Plan) -> OptunaSearch:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # A resumed sweep with the same seed would propose the same points again.
    seed = sweep.base.recipe.seed + len(sweep.record.trials)
    search = OptunaSearch(
        sweep.space,
        sweep.metric,
        "max" if sweep.higher_is_better else "min",
        points_to_evaluate=plan.first,
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS),
    )
    for done in plan.over:
        point = clipped(done.values, sweep.space)
        search.add_evaluated_point(point, sweep.score_of(done), error=done.state == "diverged")
    return search


def tune_on_cluster(sweep: Sweep, plan: Plan, workers: int | None, device: str | None) -> None:
    """Tune's own resume unpickles its folder, so ours is used."""
    gpus = usable_gpus(node_resources(), device)
    if workers == 0:
        resources = {"GPU": 1.0} if gpus else {"CPU": 1.0}
        at_once = gpus or int(ray.cluster_resources().get("CPU", 1))
    else:
        # A trial only waits for its workers. Any share of a CPU would leave Ray Data without a whole one.
        resources, workers = {"memory": 1e6}, workers or 1
        at_once = max(gpus // checked_placement(sweep.base, workers, device).workers, 1)
    if plan.may_repeat:
        at_once = 1  # two trials at one point would share a folder

    warnings.filterwarnings("ignore", module="ray.tune|optuna")
    search = searcher(sweep, plan)
    logs = sweep.base.out / "ray"
    tuner = tune.Tuner(
        tune.with_resources(
            tune.with_parameters(trial, sweep=sweep, workers=workers, device=device), resources
        ),
        tune_config=tune.TuneConfig(
            search.mode, search.metric, search, Halving(sweep), plan.count, max_concurrent_trials=at_once
        ),
        run_config=tune.RunConfig(
            uuid.uuid4().hex[:8], logs.path, logs.filesystem, verbose=0, callbacks=[Recorder(sweep)]
        ),
    )
    with contextlib.redirect_stdout(sys.stderr):  # Tune prints a banner, and stdout is for the results
        tuner.fit()

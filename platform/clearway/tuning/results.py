"""What a sweep ends with: a ranked table, plots, the best model and its recipe."""

import io

import tomli_w
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from optuna.distributions import CategoricalDistribution

from clearway.errors import ClearwayError
from clearway.tuning.space import ends
from clearway.tuning.sweep import Sweep

COLOURS = {"finished": "tab:blue", "stopped": "tab:gray", "recipe": "tab:orange"}


def table(sweep: Sweep) -> str:
    """In Markdown."""
    scores = sweep.shown_scores
    rows = [["trial", *(key.removeprefix("phases.") for key in sweep.space), *scores, "step", "state"]]
    for name, trial in sweep.ranked().items():
        values = [f"{v:.3g}" if isinstance(v := trial.values[key], float) else str(v) for key in sweep.space]
        found = [f"{trial.scores[score]:.4g}" if score in trial.scores else "" for score in scores]
        rows.append([name, *values, *found, str(trial.step), f"{trial.state}: {trial.fault}".rstrip(": ")])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def plots(sweep: Sweep) -> bytes:
    """Each setting against the objective, and fidelity against perceptual distance."""
    panels = [*((key, sweep.metric) for key in sweep.space), ("perceptual", "psnr")]
    figure = Figure(figsize=(3.6 * len(panels), 3.6), layout="constrained")
    for axes, (x, y) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        named = isinstance(sweep.space.get(x), CategoricalDistribution)
        for name, trial in sweep.record.trials.items():
            if trial.state in COLOURS:
                point = trial.values | trial.scores | {sweep.metric: sweep.score_of(trial)}
                kind = name if name == "recipe" else trial.state
                axes.scatter(
                    [str(point[x]) if named else point[x]], [point[y]], color=COLOURS[kind], label=kind
                )
        if getattr(sweep.space.get(x), "log", False) and sweep.own_values[x] > 0:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
            axes.update_datalim([(end, 0) for end in ends(sweep.space[x])], updatey=False)
            axes.autoscale_view()
        axes.set_xlabel(
            x.removeprefix("phases.") if x in sweep.space else "perceptual distance", parse_math=False
        )
        axes.set_ylabel(y)
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    axes.legend(legend.values(), legend.keys())
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def write_results(sweep: Sweep) -> None:
    out, best = sweep.base.out, next(iter(sweep.ranked().values()))
    (out / "results.md").write_bytes(f"{table(sweep)}\n".encode())
    if best.state != "finished":
        raise ClearwayError(f"No trial finished; {out / 'results.md'} says why")
    run = sweep.run_of(best.values)
    (out / "plots.png").write_bytes(plots(sweep))
    sweep.base.model_file.write_bytes(run.model_file.read_bytes())
    start = (
        f"# Give `train` the sweep's --init too, whose SHA-256 is {run.init_sha256}\n"
        if run.init_sha256
        else ""
    )
    (out / "best.toml").write_bytes(
        (start + tomli_w.dumps(run.recipe.model_dump(mode="json", exclude_none=True))).encode()
    )

"""`clearway tune`."""

from typing import Annotated, Literal

from typer import Option

from clearway.cli.options import Address, Data, Device, Init, Out, RecipeName, Set, Small, Steps, Workers


def tune(
    recipe: RecipeName,
    data: Data,
    out: Out,
    trials: Annotated[int, Option(min=1, help="In all. The first has the recipe's own values.")] = 12,
    objective: Annotated[
        Literal["psnr", "ssim", "perceptual", "plates"],
        Option(
            help="The validation score to rank by. Plates are those read, less those confidently misread."
        ),
    ] = "psnr",
    search: Annotated[
        list[str] | None,
        Option(metavar="KEY=RANGE", help="LOW:HIGH or A,B,C for a setting, in place of the recipe's space."),
    ] = None,
    workers: Workers = None,
    steps: Steps = None,
    small: Small = False,
    init: Init = None,
    changes: Set = None,
    address: Address = None,
    device: Device = None,
) -> None:
    """Search a recipe's loss weights, and write OUT/best.toml. The same command resumes a sweep."""
    from clearway.cluster.session import connect
    from clearway.progress import say
    from clearway.training.run import Run
    from clearway.tuning.results import table, write_results
    from clearway.tuning.space import read_space
    from clearway.tuning.sweep import Sweep

    run = Run.plan(recipe, data, out, steps, small, init, changes)
    sweep = Sweep.open(run, read_space(recipe, run.recipe, search or []), objective)
    plan = sweep.plan(trials)
    if plan.count:
        connect(address)
        from clearway.cluster.tune import tune_on_cluster

        tune_on_cluster(sweep, plan, workers, device)
    print(table(sweep))
    write_results(sweep)
    say(f"The best model, best.toml and plots.png are in {run.out}")

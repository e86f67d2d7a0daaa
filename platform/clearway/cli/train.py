"""`clearway prepare` and `clearway train`."""

import os
from typing import Annotated

from typer import Argument, Option

from clearway.cli.options import Address, Data, Device, Init, Out, RecipeName, Set, Small, Steps, Workers
from clearway.errors import ClearwayError


def prepare(
    sources: Annotated[
        list[str], Argument(metavar="SRC...", help="Sharp photos or videos, or folders of them.")
    ],
    destination: Annotated[str, Argument(metavar="DST", help="A folder or s3:// prefix for the dataset.")],
    degraded: Annotated[
        str | None, Option(help="The degraded halves of real pairs, by relative path.")
    ] = None,
    boxes: Annotated[str | None, Option(help="A CSV of file, x, y, w, h to draw crops towards.")] = None,
    val: Annotated[str | None, Option(help="Validate on these, not on a twentieth of SRC.")] = None,
    address: Address = None,
) -> None:
    """Turn photos, videos or pairs into a dataset of Parquet shards."""
    from clearway.cluster.session import connect
    from clearway.data.prepare import Preparation
    from clearway.media.storage import Location

    optional = (Location.of(uri) if uri else None for uri in (degraded, boxes, val))
    preparation = Preparation.plan([Location.of(uri) for uri in sources], Location.of(destination), *optional)
    if address or os.environ.get("RAY_ADDRESS"):  # which a Ray job has
        connect(address)
        from clearway.cluster.mapping import map_on_cluster

        dataset = preparation.write(map_on_cluster)
    else:
        dataset = preparation.write()
    rows = [sum(split.values()) for split in (dataset.manifest.train, dataset.manifest.validation)]
    kind = "pairs" if dataset.manifest.pair_scale else "sharp images"
    print(f"{dataset.folder}: {rows[0]} {kind} to train on and {rows[1]} to validate on")


def train(
    recipe: RecipeName,
    data: Data,
    out: Out,
    workers: Workers = None,
    steps: Steps = None,
    small: Small = False,
    init: Init = None,
    changes: Set = None,
    address: Address = None,
    device: Device = None,
) -> None:
    """Train a model, and print where it is. The same command resumes an unfinished run."""
    from clearway.cluster.session import connect
    from clearway.training.checkpoints import saved_step
    from clearway.training.loop import train_here
    from clearway.training.run import Run

    if workers == 0 and address:
        raise ClearwayError("--workers 0 trains in this process, so it cannot take --address")
    run = Run.plan(recipe, data, out, steps, small, init, changes)
    if workers == 0 or saved_step(run) == run.recipe.steps:
        train_here(run, device)
    else:
        connect(address)
        from clearway.cluster.train import train_on_cluster

        train_on_cluster(run, workers, device)
    print(run.model_file)

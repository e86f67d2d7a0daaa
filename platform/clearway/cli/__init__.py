"""The `clearway` command. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import sys
from collections.abc import Sequence

import typer

from clearway.cli import evaluate, models, restore, serve, train, tune
from clearway.errors import ClearwayError

app = typer.Typer(
    help="Restore blurred images and video, and train the models that do it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    restore.restore,
    restore.verify,
    train.prepare,
    train.train,
    tune.tune,
    evaluate.evaluate,
    serve.serve,
    models.models,
    models.export,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 when all is done, 1 when some files failed, and 2 for a wrong call."""
    if arguments is None:
        # Importing PyTorch makes many lasting objects. Searching them for garbage is a fifth of a short run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="clearway")
    except ClearwayError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

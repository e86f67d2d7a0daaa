"""`clearway models` and `clearway export`."""

import json
from typing import Annotated

from typer import Argument, Option

MODEL_HELP = "A shipped model, a model file or a run's folder."


def models(
    names: Annotated[
        list[str] | None, Argument(metavar="[M]...", help=f"{MODEL_HELP} The default is all that ship.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each whole recipe.")] = False,
) -> None:
    """Show each model's data and its terms, its training cost, its scores and where it fails."""
    from clearway.evaluation.cards import card_json, card_table
    from clearway.evaluation.summary import plain_console
    from clearway.weights import SHIPPED, read_model

    found = {name: read_model(name) for name in names or SHIPPED}
    if as_json:
        print(json.dumps([card_json(name, model) for name, model in found.items()], indent=2))
    else:
        for name, model in found.items():
            plain_console().print(card_table(name, model), "")


def export(
    model: Annotated[str, Argument(metavar="M", help=MODEL_HELP)],
    destination: Annotated[str, Argument(metavar="FILE.onnx", help="A local path or an s3:// URI.")],
) -> None:
    """Write a model as ONNX for images of any size, checked against PyTorch."""
    from clearway.media.storage import Location
    from clearway.progress import say
    from clearway.weights import read_model
    from clearway.weights.export import export_onnx

    file = Location.of(destination)
    difference = export_onnx(read_model(model), file)
    say(f"ONNX Runtime agrees with PyTorch to within {255 * difference:.1g} of an 8-bit level")
    print(file)

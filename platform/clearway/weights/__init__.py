"""The model file, and the models that ship in this folder.

A model is one safetensors file: the generator's weights, and a card as JSON in its metadata.
"""

import hashlib
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from clearway.catalogue import RUN_MODEL, SHIPPED
from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.networks.contract import Generator
from clearway.recipes import validated
from clearway.recipes.recipe import Recipe
from clearway.weights.container import pack, unpack

FORMAT_VERSION = 1


class Card(BaseModel):
    """Where a model came from."""

    recipe: Recipe
    data_sources: list[str]
    steps: int
    training_s: float
    validation: dict[str, float]
    init_sha256: str | None = None


@dataclass
class Model:
    name: str
    sha256: str
    generator: Generator
    card: Card


def write_model(file: Location, generator: Generator, card: Card) -> None:
    weights = {k: t.half() if t.is_floating_point() else t for k, t in generator.state_dict().items()}
    # Batch-norm variances can pass fp16's range at either end.
    weights |= {k: t for k, t in generator.state_dict().items() if k.endswith("running_var")}
    file.write_bytes(pack(weights, "model", FORMAT_VERSION, card.model_dump(mode="json")))


def read_model(name: str) -> Model:
    """`name` is a shipped model, a model file or a run's folder."""
    file = Location.of(SHIPPED.get(name, name))
    if file.is_dir():
        file /= RUN_MODEL
    if not file.exists():
        raise ClearwayError(
            f"No model '{name}'; give a model file, a run's folder or one of {', '.join(SHIPPED)}"
        )
    data = file.read_bytes()
    weights, fields = unpack(data, name, "model", FORMAT_VERSION)
    try:
        card = Card.model_validate(fields | {"recipe": validated(fields["recipe"])})
        generator = card.recipe.generator.build()
        generator.load_state_dict(weights)
    except (ValidationError, RuntimeError) as error:
        raise ClearwayError(f"{name} is damaged: its weights and its card do not agree") from error
    return Model(card.recipe.name, hashlib.sha256(data).hexdigest(), generator, card)

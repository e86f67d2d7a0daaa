"""What training cannot know about a shipped model. It is in a TOML file beside the weights."""

import tomllib

from pydantic import Field

from clearway.catalogue import SHIPPED
from clearway.settings import Settings


class Data(Settings):
    what: str
    terms: str


class Track(Settings):
    """A benchmark's figures, under the keys that `clearway evaluate --json` gives them."""

    what: str
    before: dict[str, float] = {}  # noqa: RUF012
    after: dict[str, float]


class Notes(Settings):
    sha256: str
    """Of the weights that all this is true of."""
    purpose: str
    cost: str
    """Of all its runs. The card in the weights has only the last."""
    data: list[Data] = Field(min_length=1)
    scores: dict[str, Track] = Field(min_length=1)
    failures: list[str] = Field(min_length=1)


def notes_on(sha256: str | None) -> Notes | None:
    """Found by content, so that a copy of a shipped model has them and no other weights ever do."""
    files = (weights.with_suffix(".toml") for weights in SHIPPED.values())
    every = (Notes(**tomllib.loads(file.read_text("utf-8-sig"))) for file in files if file.exists())
    return next((notes for notes in every if notes.sha256 == sha256), None)

"""Reads a recipe: a shipped name or a TOML file, with the command line's changes."""

import functools
import itertools
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.recipes.recipe import Recipe

SHIPPED = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}
Table = dict[str, Any]


def read_recipe(
    name: str, small: bool = False, changes: Iterable[str] = (), init: Recipe | None = None
) -> Recipe:
    """`changes` are `key.path=value`, with the value in TOML or as bare text.

    `init` is the recipe of a model to fine-tune, whose generator is kept as it is.
    """
    table = read_table(name)
    laptop, fine_tune = table.pop("small", {}), table.pop("fine_tune", {})
    table.pop("search", None)
    table = merged(table, laptop if small else {})
    if init:
        table = merged(table, fine_tune)
        if validated(table).generator.kind == init.generator.kind:
            table["generator"] = init.generator.model_dump()
    for change in changes:
        table = merged(table, parse_change(change))
    recipe = validated(table)
    if init and recipe.generator != init.generator:
        raise ClearwayError(
            f"--init has another generator than the recipe: {differences(init, recipe, 'generator')}"
        )
    return recipe


def read_table(name: str) -> Table:
    file = Location.of(SHIPPED.get(name, name))
    if not file.exists():
        raise ClearwayError(f"No recipe '{name}'; give a TOML file or one of {', '.join(SHIPPED)}")
    try:
        table = tomllib.loads(file.read_bytes().decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ClearwayError(f"{name} is not TOML in UTF-8: {error}") from error
    base = table.pop("extends", None)
    if base is None:
        return table
    if not isinstance(base, str) or base not in SHIPPED:
        raise ClearwayError(f"{name} extends '{base}', which is not one of {', '.join(SHIPPED)}")
    return merged(read_table(base), table)


def parse_change(change: str) -> Table:
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise ClearwayError(f"--set takes key=value, not '{change}'")
    return nested(key, parse_value(text))


def parse_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def nested(key: str, value: Any) -> Table:
    first, dot, rest = key.partition(".")
    return {first: nested(rest, value) if dot else value}


def flattened(table: Table) -> Table:
    """By `key.path`."""
    flat: Table = {}
    for key, value in table.items():
        flat |= (
            {f"{key}.{k}": v for k, v in flattened(value).items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return flat


def merged(base: Table, overlay: Table) -> Table:
    """A network or degradation of another kind replaces the old one, whose settings mean nothing to it."""
    if overlay.get("kind", base.get("kind")) != base.get("kind") and "lr" not in base:
        return overlay
    result = dict(base)
    for key, value in overlay.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def validated(table: Table) -> Recipe:
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "missing" and first["loc"][0] == "phases" and len(first["loc"]) == 3:
            whole = [
                name for name, phase in table["phases"].items() if {"steps", "batch", "loss"} <= set(phase)
            ]
            raise ClearwayError(
                f"There is no phase '{first['loc'][1]}'; the phases are {', '.join(whole)}, "
                "and a new one needs steps, batch and loss"
            ) from error
        place = ".".join(map(str, first["loc"])) or "recipe"
        raise ClearwayError(f"In {place}: {first['msg'].removeprefix('Value error, ')}") from error


def with_values(recipe: Recipe, values: Table) -> Recipe:
    """`values` are by `key.path`."""
    return validated(functools.reduce(merged, itertools.starmap(nested, values.items()), recipe.model_dump()))


def with_steps(recipe: Recipe, steps: dict[str, int]) -> Recipe:
    return with_values(recipe, {f"phases.{name}.steps": count for name, count in steps.items()})


def lasting(recipe: Recipe, total: int) -> Recipe:
    """The same recipe in `total` steps. Phases keep their proportions, and none is lost to rounding."""
    lengths = {name: phase.steps for name, phase in recipe.phases.items()}
    running = sum(map(bool, lengths.values()))
    if total < running:
        raise ClearwayError(f"--steps must be at least {running}, one for each phase")
    ends = [round(end / recipe.steps * (total - running)) for end in recipe.phase_ends]
    shares = zip(lengths, itertools.pairwise([0, *ends]), strict=True)
    return with_steps(recipe, {name: end - start + bool(lengths[name]) for name, (start, end) in shares})


def differences(old: Recipe, new: Recipe, *fields: str) -> str:
    """Each setting within `fields` that differs, as `key.path was A and is B`."""
    a, b = (flattened(recipe.model_dump(mode="json", include=set(fields))) for recipe in (old, new))
    changed = [f"{key} was {a.get(key)} and is {b.get(key)}" for key in a | b if a.get(key) != b.get(key)]
    return ", ".join(changed[:3])

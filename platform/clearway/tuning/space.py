"""The settings that a sweep varies."""

import functools
import itertools
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from clearway.errors import ClearwayError
from clearway.recipes import flattened, parse_value, read_table
from clearway.recipes.recipe import Recipe

Values = dict[str, Any]
"""By `key.path`."""
Space = dict[str, BaseDistribution]


def read_space(recipe_name: str, recipe: Recipe, searches: list[str]) -> Space:
    """`searches` are `key=LOW:HIGH` or `key=A,B,C`, and replace the recipe's own [search] table."""
    pairs = [search.partition("=")[::2] for search in searches]
    texts = {key.strip(): text for key, text in pairs} or flattened(read_table(recipe_name).get("search", {}))
    if not texts:
        raise ClearwayError(
            f"{recipe_name} has no [search] table; say what to vary with --search KEY=LOW:HIGH"
        )
    return {key: distribution(key, str(text), own_value(recipe, key)) for key, text in texts.items()}


def own_value(recipe: Recipe, key: str) -> Any:
    try:
        return functools.reduce(dict.__getitem__, key.split("."), recipe.model_dump(mode="json"))
    except (KeyError, TypeError) as error:
        raise ClearwayError(f"The recipe has no setting '{key}' to search") from error


def distribution(key: str, text: str, own: Any) -> BaseDistribution:
    """A range is searched on a log scale unless it reaches zero. Choices always include the recipe's."""
    if "," in text:
        choices = [parse_value(choice.strip()) for choice in text.split(",")]
        return CategoricalDistribution(choices if own in choices else [own, *choices])
    try:
        low, high = map(float, text.split(":"))
        if type(own) is int:
            return IntDistribution(int(low), int(high), log=low > 0)
        float(own)
        return FloatDistribution(low, high, log=low > 0)
    except (ValueError, TypeError, OverflowError) as error:
        raise ClearwayError(f"To search {key}, give LOW:HIGH for a number or A,B,C; not '{text}'") from error


def ends(dimension: Any) -> list[Any]:
    return (
        list(dimension.choices)
        if isinstance(dimension, CategoricalDistribution)
        else [dimension.low, dimension.high]
    )


def clipped(values: Values, space: Space) -> Values:
    """The nearest point of the space. The recipe's own values may lie outside it."""
    return {
        key: value
        if isinstance(space[key], CategoricalDistribution)
        else sorted([value, *ends(space[key])])[1]
        for key, value in values.items()
    }


def is_discrete(space: Space) -> bool:
    return not any(isinstance(dimension, FloatDistribution) for dimension in space.values())


def every_point(space: Space, most: int) -> list[Values] | None:
    """None where there are more than `most`."""
    axes = []
    for dimension in space.values():
        if isinstance(dimension, IntDistribution):
            axes.append(list(range(dimension.low, dimension.high + 1)[: most + 1]))
        elif isinstance(dimension, CategoricalDistribution) or dimension.single():
            axes.append(list(dict.fromkeys(ends(dimension))))
        else:
            return None
    points = list(itertools.islice(itertools.product(*axes), most + 1))
    return [dict(zip(space, point, strict=True)) for point in points] if len(points) <= most else None

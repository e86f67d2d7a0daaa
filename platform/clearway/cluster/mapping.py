"""`map`, run by Ray Data."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import ray

from clearway.errors import ClearwayError

Item = TypeVar("Item")


def map_on_cluster(function: Callable[[Item], Item], items: list[Item]) -> Iterator[Item]:
    """Results come in the order in which they finish."""

    def apply(row: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"item": pickle.dumps(function(pickle.loads(row["item"])))}
        except ClearwayError as error:  # raised here, it would reach the user inside a traceback
            return {"item": pickle.dumps(error)}

    if not items:
        return
    rows = [{"item": pickle.dumps(item)} for item in items]
    for row in ray.data.from_items(rows, override_num_blocks=min(len(rows), 1000)).map(apply).iter_rows():
        result = pickle.loads(row["item"])
        if isinstance(result, ClearwayError):
            raise result
        yield result

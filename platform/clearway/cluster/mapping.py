"""`map`, run by Ray Data."""

import pickle
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import ray
from ray.data._internal.execution.execution_callback import ExecutionCallback

from clearway.errors import ClearwayError

Item = TypeVar("Item")

REST_S = 0.05


class Rest(ExecutionCallback):
    """Once Ray Data is ahead of its reader, its scheduler has no task to wait for, and spins on a core."""

    def __init__(self) -> None:
        self.last = 0.0

    def on_execution_step(self, executor: object) -> None:
        time.sleep(max(self.last + REST_S - time.monotonic(), 0))
        self.last = time.monotonic()


def patient(dataset: ray.data.Dataset) -> ray.data.Dataset:
    """Lets it wait for as long as it must, and rest meanwhile.

    Ray gives up after half an hour without a finished block, which a long video or a spot GPU can take.
    """
    dataset.context.execution_no_progress_timeout_s = -1
    callbacks = dataset.context.custom_execution_callback_classes
    dataset.context.custom_execution_callback_classes = [*callbacks, Rest]
    return dataset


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
    dataset = patient(ray.data.from_items(rows, override_num_blocks=min(len(rows), 1000)))
    for row in dataset.map(apply).iter_rows():
        result = pickle.loads(row["item"])
        if isinstance(result, ClearwayError):
            raise result
        yield result

"""Shares batches of tiles among cores, with one core to each batch.

That is quicker than splitting each small operation. It also keeps the pixels the same on any number of cores:
a split FFT rounds differently, and in bf16 the networks magnify that to whole levels.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import TypeVar

import torch

from clearway.devices import use_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(function: Callable[[Item], Result], items: Iterable[Item], device: torch.device) -> Iterator[Result]:
    """`map`, for inference, in the caller's precision."""
    cores, in_bf16 = torch.get_num_threads(), torch.is_autocast_enabled("cpu")
    if cores == 1 or device.type != "cpu":
        return map(function, items)

    def call(item: Item) -> Result:
        with torch.inference_mode(), torch.autocast("cpu", enabled=in_bf16):
            return function(item)

    return pool_of(cores).map(call, items)


@functools.cache
def pool_of(cores: int) -> ThreadPoolExecutor:
    def keep_to_one_core(_: int) -> None:
        # GNU OpenMP's idle threads spin for milliseconds, on the cores that these need, unless it has more
        # threads than there are cores. One operation in parallel leaves it some more, which then sleep.
        use_threads(2)
        torch.zeros(1 << 20)
        everyone.wait()
        use_threads(1)
        everyone.wait()

    pool, everyone = ThreadPoolExecutor(cores), Barrier(cores)
    list(pool.map(keep_to_one_core, range(cores)))
    torch.set_num_threads(cores)  # the workers' setting also became the default for new threads
    return pool

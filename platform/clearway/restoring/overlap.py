"""Restores several pictures at once. A model's small operations share cores poorly; whole pictures do not."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from clearway.devices import use_threads

MOST_AT_ONCE = 4
"""Each holds a picture's working memory."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], spacing: int = 1
) -> Iterator[Result]:
    """`map`, in order, on threads that divide PyTorch's cores among them. It reads few items ahead.

    Where only one item in `spacing` takes any time, it reads that much further.
    """
    cores, items = torch.get_num_threads(), iter(items)
    first = list(itertools.islice(items, min(cores, MOST_AT_ONCE)))
    if len(first) < 2:
        yield from map(function, itertools.chain(first, items))
        return
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(len(first), initializer=use_threads, initargs=(cores // len(first),))
    try:
        for item in itertools.chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) > len(first) * spacing:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # the workers' setting also became the default for new threads

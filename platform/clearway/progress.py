"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

LOG_INTERVAL_S = 10

Show = Callable[[float, str], None]
"""Is given the amount done, and a note."""


@dataclass
class Progress:
    done: float
    show: Show

    def advance(self, amount: float = 1, note: str = "") -> None:
        self.done += amount
        self.show(self.done, note)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float | None, done: float = 0) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress(done, in_log(title, total))
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total, completed=int(done), note="")
        yield Progress(done, lambda done, note: bar.update(task, completed=done, note=note))


def in_log(title: str, total: float | None) -> Show:
    logged_at, of_all = time.monotonic(), f"/{total:.0f}" if total else ""

    def show(done: float, note: str) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_INTERVAL_S:
            logged_at = time.monotonic()
            say(f"{title} {round(done, 2):.10g}{of_all} {note}")

    return show

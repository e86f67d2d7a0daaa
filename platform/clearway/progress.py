"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

LOG_INTERVAL_S = 10


class Progress:
    def __init__(self, bar: bars.Progress, title: str, total: float | None, done: float) -> None:
        self.bar, self.title = bar, title
        self.task = bar.add_task(title, total=total, completed=int(done), note="")
        self.logged_at = time.monotonic()

    def advance(self, amount: float = 1, note: str = "") -> None:
        self.bar.update(self.task, advance=amount, note=note)
        if not self.bar.console.is_terminal and time.monotonic() - self.logged_at > LOG_INTERVAL_S:
            self.logged_at, task = time.monotonic(), self.bar.tasks[0]
            total = f"/{task.total:.0f}" if task.total else ""
            say(f"{self.title} {round(task.completed, 2):g}{total} {note}")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float | None, done: float = 0) -> Iterator[Progress]:
    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
    ) as bar:
        yield Progress(bar, title, total, done)

"""What the benchmarks share: timing a call or a process, and choosing sections from the command line."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Section = Callable[[Path], Iterable[str]]
"""Is given an empty folder, and gives lines to print."""


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    stdout: str

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s ({self.cpu_s:.2f} s of CPU)"


def data(relative: str = "") -> Path:
    if "CLEARWAY_DATA" not in os.environ:
        sys.exit("Set CLEARWAY_DATA to the folder of public data; docs/benchmarks.md lists it")
    return Path(os.environ["CLEARWAY_DATA"]).absolute() / relative


def seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def typical_s(action: Callable[..., object], inputs: Iterable[Any]) -> float:
    """The median, which leaves out the first call's warm-up."""
    return statistics.median(seconds(action, each) for each in inputs)


def process(*words: object) -> Cost:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode:
        sys.exit(f"{' '.join(map(str, words))[:400]} failed:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    return Cost(wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, run.stdout)


def command(*arguments: object) -> Cost:
    """`clearway`, start-up included."""
    return process(sys.executable, "-m", "clearway", *arguments)


def run_sections(description: str | None, *sections: Section) -> None:
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(named))
    chosen = parser.parse_args().sections or list(named)
    if not set(chosen) <= set(named):
        parser.error(f"the sections are {', '.join(named)}")
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            for line in named[name](Path(scratch)):
                print(f"{name}: {line}", flush=True)

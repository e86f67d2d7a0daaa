"""Runs a restore from start to finish: plans it, drives the stages, and reports as it goes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, get_args

from clearway.media.listing import printable
from clearway.media.storage import Location
from clearway.progress import progress, say
from clearway.restoring import stages
from clearway.restoring.assembly import Video
from clearway.restoring.planning import plan
from clearway.restoring.tasks import Advance, Job, Outcome, State, Task

if TYPE_CHECKING:
    from clearway.restoring.restorer import Restorer

OUTAGES_IN_A_ROW = 3
PASSES = 3

Reports = Generator[Advance | Outcome, None, None]
Runner = Callable[[list[Task]], Reports]
"""Takes tasks through the stages, wherever those run."""


@dataclass
class Summary:
    output: Location
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def is_complete(self) -> bool:
        return not self.counts["failed"] and not self.counts["left"]

    def __str__(self) -> str:
        states = [*get_args(State), *["left"] * bool(self.counts["left"])]
        return printable(f"{', '.join(f'{self.counts[state]} {state}' for state in states)}: {self.output}")

    def add(self, outcome: Outcome) -> None:
        self.counts[outcome.state] += 1
        if outcome.task.is_alone and outcome.output:
            self.output = outcome.output
        for remark in outcome.remarks:
            say(
                printable(
                    f"{'Error' if outcome.state == 'failed' else 'Note'}: {outcome.task.source}: {remark}"
                )
            )


def restore_archive(job: Job, source: Location, destination: Location, run: Runner) -> Summary:
    summary, left = Summary(destination), {}
    for item in plan(job, source, destination):
        if isinstance(item, Outcome):
            summary.add(item)
        else:
            left[item.source] = item
    if not left:
        return summary
    shares: dict[Location, float] = defaultdict(float)
    outages = 0

    def passes() -> Reports:
        """Ray's retries can run out before it notices that a node is gone, so lost work is sent again."""
        for _ in range(PASSES):
            if left:
                yield from run(list(left.values()))

    with progress("Restoring", len(left)) as bar, closing(passes()) as reports:
        for report in reports:
            file = report.task.source
            if file not in left:  # several pieces of one video may each fail
                continue
            if isinstance(report, Advance):
                share = min(report.share, 1 - shares[file])
                shares[file] += share
                bar.advance(share, printable(f"{file.name} {report.note}"))
                continue
            del left[file]
            bar.advance(1 - shares.pop(file, 0), printable(file.name))
            summary.add(report)
            outages = outages + 1 if report.is_outage else 0
            if outages == OUTAGES_IN_A_ROW and left:
                say("Stopping, since the rest would fail too. The same command will go on from here.")
                summary.counts["left"] = len(left)
                return summary
    for task in left.values():
        summary.add(Outcome(task, "failed", ["the worker that had it was lost"]))
    return summary


def in_process(restorer: "Restorer") -> Runner:
    return through(stages.Worker(restorer))


def through(stage: stages.Restoring) -> Runner:
    """Splits and joins in this process."""

    def run(tasks: list[Task]) -> Reports:
        events = stage.restore_all(event for task in tasks for event in stages.split(task))
        with ThreadPoolExecutor(1) as joiner:
            yield from with_joins(events, lambda video: joiner.submit(stages.join, video))

    return run


def with_joins(events: Iterator[stages.Event], start_join: Callable[[Video], Future[Outcome]]) -> Reports:
    """Starts to join each video as soon as its last part is done, in whatever order the parts come."""
    done: dict[Location, set[int]] = defaultdict(set)
    cut: dict[Location, Video] = {}
    joining: set[Future[Outcome]] = set()
    for event in events:
        file = event.task.source
        if isinstance(event, Advance | Outcome):
            yield event
        elif isinstance(event, stages.PartDone):
            done[file].add(event.index)
        elif isinstance(event, Video):
            cut[file] = event
        if file in cut and len(done[file]) == len(cut[file].parts):
            joining.add(start_join(cut.pop(file)))
            del done[file]
        for future in [future for future in joining if future.done()]:
            joining.remove(future)
            yield from result_of(future)
    for future in as_completed(joining):
        yield from result_of(future)


def result_of(future: Future[Outcome]) -> list[Outcome]:
    """`join` itself never raises, so an exception means that its worker was lost."""
    return [] if future.exception() else [future.result()]

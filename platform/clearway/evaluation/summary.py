"""The table of means, for the terminal and the report."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from clearway.evaluation.comparison import Comparison
from clearway.evaluation.scores import COLUMNS


def summary_table(result: Comparison) -> list[list[str]]:
    """The headings, then the rows."""
    summaries = [row.summary() for row in result.rows]
    if ceilings := result.ceilings():
        summaries.append({"model": "(sharp target)", **ceilings})
    keys = [key for key in COLUMNS if key in summaries[0]]
    rows = [[each["model"], *(COLUMNS[key].show(each.get(key)) for key in keys)] for each in summaries]
    return [["Model", *(COLUMNS[key].heading for key in keys)], *rows]


def print_summary(result: Comparison) -> None:
    (first, *headings), *rows = summary_table(result)
    columns = [Column(heading, justify="right", max_width=11, overflow="fold") for heading in headings]
    table = Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*row)
    console = plain_console()
    console.print(table)
    console.print(f"Pairs scored: {len(result.names)}.", *result.notes)


def plain_console() -> Console:
    """Prints names as they are."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a row stays one line in a log
    return console

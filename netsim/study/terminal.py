"""Progress and the summary, in the terminal. Users' text is never read as markup."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from netsim.study.runner import Outcome, Progress

_MOST_ROWS = 60


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


@contextmanager
def progress_bar(name: str) -> Iterator[Progress]:
    console = _console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    try:
        with progress.Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task(name, total=None)

            def advance(done: int, total: int) -> None:
                label = name if done < total else f"{name}: writing results"
                bar.update(task, completed=done, total=total, description=label)

            yield advance
    except KeyboardInterrupt:
        console.print("Interrupted. Finished runs are kept: the same command does the rest.")
        raise


def show_outcome(outcome: Outcome, report: bool, traces: bool) -> None:
    from netsim.report.output.summary import summary_table
    from netsim.report.prose.findings import headlines

    console, results = _console(), outcome.results
    summary = summary_table(results)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(summary.columns):
        table.add_column(Text(str(name)), justify="right" if position else "left", overflow="fold")
    for row in summary.head(_MOST_ROWS).itertuples(index=False):
        table.add_row(*(Text(str(cell)) for cell in row))
    console.print(table)
    lines = [f"and {len(summary) - _MOST_ROWS:,} more rows"] if len(summary) > _MOST_ROWS else []
    for line in [*lines, *headlines(results), ""]:
        console.print(line, soft_wrap=True)
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(results.runs["status"]).items())
    print(f"Runs: {statuses}" + (f" ({outcome.reused:,} already done)" if outcome.reused else ""))
    print(f"Results: {results.folder}")
    if report and results.folder:
        print(f"Report: {results.folder / 'report.html'}")
    errors = _console(stderr=True)
    for reason, count in Counter(failure.reason for failure in outcome.failures).most_common(5):
        errors.print(f"netsim: {count:,} failed: {reason}", soft_wrap=True)
    if outcome.failures:
        first = next(iter(results.runs.loc[results.runs["status"] == "failed", "run"]), None)
        if traces:
            errors.print(outcome.failures[0].trace, soft_wrap=True)
        elif first:
            errors.print(f"For a traceback, add: --only {first}", soft_wrap=True)

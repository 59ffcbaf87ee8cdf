"""A study's summary, in the terminal. Users' text is never read as markup or as a command."""

import os
from collections import Counter
from collections.abc import Collection

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from netsim.core.printing import remark, say, visible
from netsim.report.analysis.grid import Grid
from netsim.report.output.summary import summary_table
from netsim.report.prose.findings import headlines
from netsim.study.runner import Outcome

_MOST_ROWS = 60


def _show_summary(study: Grid) -> None:
    summary = summary_table(study)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(summary.columns):
        table.add_column(Text(visible(name)), justify="right" if position else "left", overflow="fold")
    for row in summary.head(_MOST_ROWS).itertuples(index=False):
        table.add_row(*(Text(visible(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
    if len(summary) > _MOST_ROWS:
        say(f"and {len(summary) - _MOST_ROWS:,} more rows")


def show_outcome(outcome: Outcome, traces: bool, remarked: Collection[str]) -> None:
    """The summary, the findings, where things are, and what failed.

    What was `remarked` at the start is not said again, unless the standard output goes elsewhere.
    """
    results = outcome.results
    _show_summary(study := Grid(results))
    seen = remarked if os.path.sameopenfile(1, 2) else ()
    say(*(line for line in headlines(study) if line not in seen), "")
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(results.runs["status"]).items())
    say(f"Runs: {statuses}" + (f" ({outcome.reused:,} already done)" if outcome.reused else ""))
    say(f"Results: {results.folder}")
    if outcome.report:
        say(f"Report: {outcome.report}")
    for reason, count in Counter(failure.reason for failure in outcome.failures).most_common(5):
        remark(f"netsim: {count:,} failed: {reason}")
    if outcome.failures:
        first = next(iter(results.runs.loc[results.runs["status"] == "failed", "run"]), None)
        if traces:
            remark(outcome.failures[0].trace)
        elif first:
            remark(f"For a traceback, add: --only {first}")

"""The summary that the terminal shows."""

import pandas as pd

from netsim.report.analysis.grid import Cell, Grid, Source, as_grid
from netsim.report.analysis.measures import describe
from netsim.report.analysis.trends import staleness_measure

_WIDTH = 100
_PADDING = 3
_EXTRAS = {
    "rounds": "rounds",
    "answer_s": "time to answer",
    "unserved_share": "unserved",
    "age_mean_s": "snapshot age",
    "wait_mean_s": "wait",
    "wait_p99_s": "wait p99",
    "server_peak_bytes_per_s": "server peak",
}
"""Shown in this order for as long as they fit."""


def status(study: Grid, cell: Cell) -> str:
    """'2 stalled'; empty when all its runs are fine."""
    counts = {name: each[cell.number] for name, each in study.troubles.items()}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def _width(columns: dict[str, list[str]]) -> int:
    return sum(max(map(len, [name, *cells])) + _PADDING for name, cells in columns.items())


def summary_table(results: Source) -> pd.DataFrame:
    """Text cells of mean ± interval: a row for each protocol and point, with regret, bytes and staleness."""
    study = as_grid(results)

    def column(name: str) -> list[str]:
        return [describe(name).text(study.estimate(cell, name)) for cell in study.cells]

    columns = {"protocol": [cell.name for cell in study.cells]}
    for axis in study.conditions:
        name = axis.keys[0] if axis.name in columns else axis.name
        columns[name] = [axis.texts[cell.levels[axis]] for cell in study.cells]
    for measure in [*(goal.score for goal in study.goals), study.goals[-1].cost]:
        columns[measure.name.replace(" per second", "/s")] = column(measure.column)
    if stale := staleness_measure(study):
        columns[stale.name.removeprefix("mean ")] = column(stale.column)
    troubles = [status(study, cell) for cell in study.cells]
    last = {"runs": troubles} if any(troubles) else {}
    for name, title in _EXTRAS.items():
        wanted = study.occurs(name) and (name != "rounds" or study.identifying)
        if wanted and _width(columns | (extra := {title: column(name)}) | last) <= _WIDTH:
            columns |= extra
    return pd.DataFrame(columns | last)

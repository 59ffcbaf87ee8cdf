"""Staleness, decision by decision. These figures need `record: [decisions]`."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsim.report.analysis.grid import Cell, Grid, Source, as_grid, numbers
from netsim.report.analysis.measures import describe, percent
from netsim.report.figures.marks import curve, distributions, protocol_looks
from netsim.report.figures.selection import At, chosen, need
from netsim.report.figures.style import canvas, legend, scale_axis

_STAGES = (0, 0.05, 0.25, 1)
_STAGE_DASHES = ("-", "--", ":")
_BINS = 6
_MOST_DECISIONS = 2_000_000
"""Past this many, later replicates are left out."""


def _decisions(study: Grid, cells: list[Cell], measure: str) -> tuple[list[Cell], pd.DataFrame]:
    cells = [cell for cell in cells if cell.protocol not in study.references]
    size = sum(study.estimate(cell, "requests").mean for cell in study.having("requests", cells))
    decisions = study.rows("decisions", cells, max(2, int(_MOST_DECISIONS / max(size, 1))))
    decisions = decisions[numbers(decisions, measure).notna()]
    need(len(decisions), f"`record: [decisions]`, with {describe(measure).name}")
    present = set(decisions["cell"].unique())
    return [cell for cell in cells if cell.number in present], decisions


def staleness_distribution(
    results: Source, ax: Axes | None = None, *, measure: str = "information_gap", at: At = None
) -> Axes:
    """The distribution of a column of `decisions`."""
    study = as_grid(results)
    cells, where = chosen(study, at)
    cells, decisions = _decisions(study, cells, measure)
    samples = [
        (cell, decisions.loc[decisions["cell"] == cell.number, measure].to_numpy(float)) for cell in cells
    ]
    with canvas(ax) as ax:
        distributions(ax, study, samples, describe(measure), "decisions", where)
    return ax


def regret_against_staleness(
    results: Source,
    ax: Axes | None = None,
    *,
    measure: str = "information_gap",
    protocol: str | None = None,
    at: At = None,
) -> Axes:
    """One protocol's regret per decision against staleness, within stages of learning.

    Regret falls as a run goes on while age grows, so pooling the stages would make staleness look useful.
    """
    study = as_grid(results)
    cells, where = chosen(study, at, protocol)
    cells, decisions = _decisions(study, cells, measure)
    cell, look = cells[0], protocol_looks(study)[cells[0].protocol]
    decisions = decisions[decisions["cell"] == cell.number]
    progress = decisions["request"] / decisions["run"].map(study.runs.set_index("run")["requests"]).astype(
        float
    )
    lines = {}
    for (start, end), dashes in zip(itertools.pairwise(_STAGES), _STAGE_DASHES, strict=True):
        stage = decisions[(progress >= start) & (progress < end)]
        if len(stage) >= 10 * _BINS:
            edges = np.unique(stage[measure].quantile(np.arange(1, _BINS) / _BINS))
            stage = stage.assign(bin=np.searchsorted(edges, stage[measure]))
            means = stage.groupby(["bin", "replicate"], as_index=False)["regret"].mean()
            table = study.means_of(means, ["bin"], "regret").join(
                stage.groupby("bin")[measure].mean(), on="bin"
            )
            lines[f"{percent(start)[:-1]}–{percent(end)}"] = look._replace(dashes=dashes), table
    need(any(len(table) > 1 for _, table in lines.values()), "decisions that differ in staleness")
    with canvas(ax) as ax:
        for stage_look, table in lines.values():
            curve(ax, stage_look, table[measure], table["mean"])
            pen: dict[str, Any] = {"color": look.colour, "markersize": 4, "elinewidth": 0.7}
            ax.errorbar(table[measure], table["mean"], table["half"], fmt=look.marker, **pen)
        pooled = pd.concat(table for _, table in lines.values())
        scale_axis(ax, "x", describe(measure), pooled[measure])
        scale_axis(ax, "y", describe("regret_per_request"), pooled["mean"])
        entries = {name: stage_look.handle(False) for name, (stage_look, _) in lines.items()}
        legend(ax, entries, "; ".join(filter(None, [f"Protocol {cell.name}", where, "by stage of the run"])))
    return ax

"""Measures over simulated time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsim.report.analysis.grid import Source, as_grid, numbers
from netsim.report.analysis.measures import Measure, describe
from netsim.report.analysis.statistics import estimates
from netsim.report.figures import marks, style
from netsim.report.figures.marks import At, need

_WINDOWS = 25
_RATE_WINDOWS = 50


def _in_windows(curves: pd.DataFrame, column: str, weight: str, windows: int) -> pd.DataFrame:
    """Each run's rise in a total for each unit of `weight`, between evenly spaced checkpoints."""
    counts = np.unique(curves["requests"])
    edges = counts[
        np.searchsorted(counts, np.linspace(0, counts[-1], windows + 1)[1:]).clip(max=len(counts) - 1)
    ]
    curves = curves[curves["requests"].isin(edges)].sort_values("requests")
    running = pd.DataFrame({name: numbers(curves, name) for name in (column, weight, "time_s")}).fillna(0)
    steps = running - running.groupby(curves["run"]).shift(fill_value=0)
    middles = running["time_s"] - steps["time_s"] / 2
    return curves.assign(value=steps[column] / steps[weight].where(steps[weight] > 0), time_s=middles)


def over_time(
    results: Source,
    ax: Axes | None = None,
    *,
    measure: str = "regret_offered",
    rate: bool = False,
    at: At = None,
) -> Axes:
    """A column of `curves`: a total so far, or with `rate` its rise a second. Means are taken in windows."""
    study = as_grid(results)
    shown, look, (cells, where) = marks.measured(study, measure), marks.looks(study), marks.chosen(study, at)
    cells = [cell for cell in marks.nonzero(study, measure, cells) if cell.protocol not in study.identifying]
    curves = study.rows("curves", cells)
    need(len(curves) and measure in curves, f"curves of {shown.name}")
    # The last checkpoint is taken when the network has drained, which may be long after the last request.
    spans = curves["run"].map(dict(zip(study.runs["run"], numbers(study.runs, "span_s"), strict=True)))
    curves = curves.assign(time_s=np.fmin(curves["time_s"], spans), value=numbers(curves, measure))
    averaged = measure.endswith(("_mean", "_mean_s"))
    if averaged:
        curves = _in_windows(
            curves.assign(total=curves["value"] * curves["served"]), "total", "served", _WINDOWS
        )
    elif rate:
        curves = _in_windows(curves, "value", "time_s", _RATE_WINDOWS)
        shown = (
            Measure(measure, shown.name, "B/s")
            if shown.unit == "B"
            else Measure(measure, f"{shown.name} per second")
        )
    table = estimates(curves, ["cell", "requests"], "value")
    table = table.join(curves.groupby(["cell", "requests"])["time_s"].mean(), on=["cell", "requests"])
    need(len(table) > len(cells), "more than one checkpoint")
    with style.canvas(ax) as ax:
        for index, cell in enumerate(cells):
            line = table[table["cell"] == cell.number]
            marks.curve(
                ax, look[cell.protocol], line["time_s"], line["mean"], line["half"], index / len(cells)
            )
        style.scale_axis(ax, "x", describe("time_s"), table["time_s"], log=False)
        typical = table.groupby("cell")["mean"].median()
        wide = (
            averaged and typical.max() > 10 * typical.min() > 0 and not (table["half"] > table["mean"]).any()
        )
        style.scale_axis(ax, "y", shown, table["mean"].clip(lower=0), log=bool(wide))
        style.legend(ax, {cell.name: look[cell.protocol].handle() for cell in cells}, where)
    return ax

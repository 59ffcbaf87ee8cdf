"""Marks that several figures share, and the choice of what a figure shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from netsim.core.errors import InputError, suggest
from netsim.report.analysis.grid import Cell, Grid, phrase
from netsim.report.analysis.measures import Measure, describe
from netsim.report.analysis.statistics import Estimate
from netsim.report.analysis.sweep import Dimension
from netsim.report.figures import style
from netsim.report.figures.style import Look

At = Mapping[str, Any] | None
"""Values of swept keys, as the scenario or the tables have them."""


class NotApplicable(InputError):
    """The study lacks what the figure shows. A report leaves such a figure out."""


def need(present: object, what: str) -> None:
    if not present:
        raise NotApplicable(f"this figure needs {what}")


def looks(study: Grid) -> dict[str, Look]:
    return style.looks(study.protocols, study.references)


def measured(study: Grid, column: str | None) -> Measure:
    """A column of `runs`; by default the one that the study is ranked by."""
    if column is None:
        return study.goals[0].score
    if column not in study.runs:
        raise NotApplicable(f"the runs have no column '{column}'. {suggest(column, study.runs.columns)}")
    return describe(column)


def known(study: Grid, protocol: str | None) -> str | None:
    if protocol is not None and protocol not in study.protocols:
        raise InputError(f"the study has no protocol '{protocol}'. {suggest(protocol, study.protocols)}")
    return protocol


def chosen(study: Grid, at: At, protocol: str | None = None) -> tuple[list[Cell], str]:
    """Each protocol's best cell at one point, and words for that point."""
    known(study, protocol)
    held = study.hold(at)
    cells = [cell for cell in study.best(study.select(held)) if protocol in (None, cell.protocol)]
    return cells, phrase({axis: level for axis, level in held.items() if not axis.protocols})


def nonzero(study: Grid, column: str, cells: Iterable[Cell]) -> list[Cell]:
    """The cells with a value, less the protocols for which it is always zero by construction."""
    cells = study.having(column, cells)
    if "bytes" in column:
        silent = {cell.protocol for cell in cells} - {
            c.protocol for c in cells if study.estimate(c, column).mean
        }
        return [cell for cell in cells if cell.protocol not in silent]
    if column.endswith(("_mean", "_mean_s")):
        return [cell for cell in cells if cell.protocol not in study.references]
    return cells


def curve(
    ax: Axes, look: Look, x: ArrayLike, mean: ArrayLike, half: ArrayLike = 0, phase: float | None = None
) -> None:
    """A line through means, over the band of their intervals.

    With a `phase` from 0 to 1 it has a few markers, staggered so that lines that coincide all show.
    """
    x, mean, half = (np.asarray(each, float) for each in (x, mean, half))
    marker = {} if phase is None else {"marker": look.marker, "markevery": (0.04 + 0.25 * phase, 0.25)}
    pen = {"color": look.colour, "linestyle": look.dashes, "markeredgewidth": 0.5, **marker}
    sns.lineplot(x=x, y=mean, ax=ax, estimator=None, sort=False, legend=False, **pen)
    if (half > 0).any():
        ax.fill_between(x, mean - half, mean + half, color=look.colour, alpha=0.16, linewidth=0)


def dots(
    ax: Axes, look: Look, places: ArrayLike, estimates: Sequence[Estimate], upright: bool = True
) -> None:
    """Means with whiskers for their intervals."""
    means, halves = [each.mean for each in estimates], [each.half for each in estimates]
    x, y = (places, means) if upright else (means, places)
    spread: dict[str, Any] = {"yerr" if upright else "xerr": halves}
    ax.errorbar(x, y, fmt=look.marker, color=look.colour, elinewidth=1.2, markersize=5.5, zorder=3, **spread)


def crosses(ax: Axes, places: Sequence[tuple[float, float]]) -> dict[str, Any]:
    """Mark the means of cells that stalled or gave no answer, and return the legend's entry."""
    if not places:
        return {}
    x, y = zip(*places, strict=True)
    return {
        "did not finish": ax.plot(x, y, "x", color=style.INK, markersize=9, markeredgewidth=1, zorder=4)[0]
    }


def name_points(
    ax: Axes, names: Sequence[tuple[str, tuple[float, float], str]], points: Sequence[tuple[float, float]]
) -> None:
    """Write each text beside its point, in its colour, in the first corner that is free, if any is."""
    box = np.array(ax.bbox.size) / ax.figure.dpi * 72 * 0.95  # in points, before layout
    place = (ax.transScale + ax.transLimits).transform
    taken = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in place(np.array(points)) * box]
    for text, point, colour in names:
        text = style.literal(text, 14, 1)
        width, (x, y) = 4.3 * len(text), place(point) * box
        for right, up in ((4, 4), (-4 - width, -11), (4, -11), (-4 - width, 4)):
            wanted = Bbox.from_bounds(x + right, y + up, width, 7)
            if (wanted.p0 > 0).all() and (wanted.p1 < box).all() and not wanted.count_overlaps(taken):
                label = ax.annotate(
                    text, point, (right, up), textcoords="offset points", size=7, color=colour
                )
                label.set_bbox({"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5})
                taken.append(wanted)
                break


def dodge(index: int, count: int) -> float:
    """An offset that sets `count` marks side by side at one category."""
    return (index - (count - 1) / 2) * min(0.18, 0.7 / count)


def sweep_axis(ax: Axes, axis: Dimension) -> None:
    """Put a swept key along the horizontal axis, on the scale that spaces its values most evenly."""
    if axis.positions is None:
        ax.set_xlim(-0.5, len(axis.texts) - 0.5)
        ax.grid(False, axis="x")
    elif len(axis.positions) > 1:
        _numeric_axis(ax, np.array(axis.positions))
    places = axis.positions or range(len(axis.texts))
    along = ax.xaxis.get_transform().transform(np.array(places, float)).ravel()
    kept = [0]
    for level in range(1, len(places)):  # uneven values can lie too close for both to be named
        if axis.positions is None or along[level] - along[kept[-1]] >= 0.07 * np.ptp(along):
            kept.append(level)
    style.name_columns(ax, [axis.texts[level] for level in kept], [places[level] for level in kept])
    scale = "" if ax.get_xscale() == "linear" else " (log scale)"
    ax.set_xlabel(style.literal((axis.title + scale).replace(") (log", ", log"), 50))


def _numeric_axis(ax: Axes, values: np.ndarray) -> None:
    def tightest(places: np.ndarray) -> float:
        return float(np.diff(places).min() / np.ptp(places))

    positive = values[values > 0]
    if values[0] >= 0 and len(positive) > 1 and positive[-1] >= 8 * positive[0]:
        logs = np.log10(np.where(values > 0, values, positive[0] / 4))
        if tightest(logs) > tightest(values):
            if values[0] > 0:
                ax.set_xscale("log")
            else:
                ax.set_xscale("symlog", linthresh=positive[0], linscale=0.55)
    transform = ax.xaxis.get_transform()
    low, high = transform.transform(values[[0, -1]]).ravel()
    margin = 0.05 * (high - low)
    ax.set_xlim(*transform.inverted().transform(np.array([low - margin, high + margin])).ravel())


def stacks(
    ax: Axes,
    names: Sequence[str],
    parts: Mapping[str, Sequence[float]],
    measure: Measure,
    title: str,
    more: Mapping[str, Any] | None = None,
) -> None:
    """A bar for each name, made of parts. Negative parts run to the left of zero."""
    right, left = np.zeros(len(names)), np.zeros(len(names))
    entries = {}
    for (part, sizes), colour in zip(parts.items(), style.shades(len(parts)), strict=True):
        widths = np.nan_to_num(np.asarray(sizes, float))
        if widths.any():
            starts = np.where(widths < 0, left, right)
            ax.barh(range(len(names)), widths, 0.66, starts, color=colour, edgecolor="white", linewidth=0.5)
            right, left = right + widths.clip(min=0), left + widths.clip(max=0)
            entries[part] = Patch(color=colour)
    if left.any():
        ax.axvline(0, color=style.GREY, linewidth=0.8)
    style.name_rows(ax, names)
    style.scale_axis(ax, "x", measure, [left, right], log=False)
    style.legend(ax, entries | dict(more or {}), title)


def distributions(
    ax: Axes, study: Grid, samples: Sequence[tuple[Cell, np.ndarray]], measure: Measure, of: str, title: str
) -> None:
    """For each cell, the share of its values that are at most x."""
    look, drawn = looks(study), []
    for cell, values in samples:
        if len(values) > 500:  # enough steps for any page, however long the run
            values = np.quantile(values, np.linspace(0, 1, 500))
        sns.ecdfplot(x=values, ax=ax, color=look[cell.protocol].colour, linestyle=look[cell.protocol].dashes)
        drawn.append(values)
    pooled = np.concatenate(drawn)
    positive = pooled[pooled > 0]
    floor = max(positive.min(), positive.max() / 1000) if len(positive) else 0
    wide = len(positive) > 0 and positive.max() > 20 * np.quantile(positive, 0.25)
    style.scale_axis(ax, "x", measure, np.where(pooled < floor, 0, pooled) if wide else pooled, log=wide)
    ax.set(ylim=(0, 1.02), ylabel=f"Share of {of} at or below (%)")
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0, symbol=""))
    style.legend(ax, {cell.name: look[cell.protocol].handle(False) for cell, _ in samples}, title)


def spread_rows(study: Grid, cells: Sequence[Cell], most: int = 16) -> tuple[list[Cell], list[str]]:
    """Cells as rows of bars, protocol by protocol. If they are too many, only some points are kept."""
    points = sorted({cell.point for cell in cells})
    protocols = {cell.protocol for cell in cells}
    count = min(len(points), max(1, most // len(protocols)))
    kept = {points[round(index)] for index in np.linspace(len(points) - 1, 0, count)}
    rows = sorted(
        (cell for cell in cells if cell.point in kept), key=lambda cell: study.protocols.index(cell.protocol)
    )
    varying = [axis for axis in study.conditions if len({cell.levels[axis] for cell in rows}) > 1]
    names = [", ".join(axis.texts[cell.levels[axis]] for axis in varying) or cell.name for cell in rows]
    if varying and len(protocols) > 1:
        names = [f"{cell.protocol}, {name}" for cell, name in zip(rows, names, strict=True)]
    return rows, names


def rows_title(study: Grid, rows: Sequence[Cell]) -> str:
    """Words for what `spread_rows` varies and what it holds."""
    fixed = {
        axis: rows[0].levels[axis] for axis in study.conditions if len({c.levels[axis] for c in rows}) == 1
    }
    varying = ", ".join(axis.name for axis in study.conditions if axis not in fixed)
    only = f"protocol {rows[0].protocol}, " if len({cell.protocol for cell in rows}) == 1 else ""
    shown = len({cell.point for cell in rows})
    total = sum(all(study.levels(point)[axis] == fixed[axis] for axis in fixed) for point in study.points)
    some = f" ({shown} of {total:,} points)" if shown < total else ""
    return "; ".join(filter(None, [varying and f"{only}by {varying}{some}", phrase(fixed)]))


def across(study: Grid, at: At) -> list[Cell]:
    """Each protocol's best cell at every point that `at` allows."""
    named = {study.dimension(key) for key in at or ()}
    return study.best(study.select(study.hold(at, [axis for axis in study.conditions if axis not in named])))

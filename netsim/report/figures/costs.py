"""What the bytes buy, what they are made of, and what regret is made of."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from netsim.report.analysis.breakdowns import explained
from netsim.report.analysis.budgets import front
from netsim.report.analysis.grid import Source, as_grid, phrase
from netsim.report.analysis.measures import CAUSES, describe
from netsim.report.figures import marks, style
from netsim.report.figures.marks import At, need

_MOST_KINDS = 7


def frontier(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The score against bytes. Lines join the settings that no cheaper one of their protocol beats.

    If all that is swept is one condition, and `at` is not given, dotted lines follow it instead.
    """
    study = as_grid(results)
    goal, look = study.goals[0], marks.looks(study)
    travels = not at and len(study.dimensions) == len(study.conditions) == 1 and len(study.points) <= 8
    held = {} if travels else study.hold(at)
    cells = study.having(goal.cost.column, study.having(goal.score.column, study.select(held)))
    cells = [cell for cell in cells if cell.protocol in goal.protocols]
    costs, scores = (
        {cell.number: study.estimate(cell, measure.column) for cell in cells}
        for measure in (goal.cost, goal.score)
    )
    need(any(cost.mean for cost in costs.values()), "a protocol that sends bytes")
    places = {number: (costs[number].mean, scores[number].mean) for number in costs}
    with style.canvas(ax) as ax:
        entries, spending, names = {}, [], []
        for label in dict.fromkeys(cell.protocol for cell in cells):
            own, colour = [cell for cell in cells if cell.protocol == label], look[label].colour
            x, y = np.array([places[cell.number] for cell in own]).T
            if not x.any():
                ax.axhline(y.min(), color=colour, linestyle=look[label].dashes, linewidth=1.2)
                entries[f"{label} (no traffic{', best' if np.ptp(y) else ''})"] = look[label].handle(False)
                continue
            wide, tall = ([each[cell.number].half for cell in own] for each in (costs, scores))
            ax.errorbar(x, y, tall, wide, look[label].marker, color=colour, elinewidth=1)
            line = own if travels else front(study, goal, own)
            if len(line) > 1 and not (travels and study.conditions[0].positions is None):
                pen = look[label]._replace(dashes=":") if travels else look[label]
                marks.curve(ax, pen, *np.array([places[cell.number] for cell in line]).T)
            free = [axis for axis in own[0].levels if axis not in held]
            if len(free) == 1 and (np.ptp(x) or np.ptp(y)):
                named = [own[0], own[-1]] if travels and len(cells) > 8 else own
                names += [
                    (free[0].texts[cell.levels[free[0]]], places[cell.number], colour) for cell in named
                ]
            entries[f"{label}, by {free[0].name}" if len(free) == 1 and not travels else label] = look[
                label
            ].handle()
            spending += own
        entries |= marks.crosses(ax, [places[cell.number] for cell in spending if study.unfinished(cell)])
        spent, scored = [costs[cell.number].mean for cell in spending], [y for _, y in places.values()]
        style.scale_axis(ax, "x", goal.cost, spent, log=max(spent) > 5 * min(spent))
        style.scale_axis(ax, "y", goal.score, scored, log=max(scored) > 8 * min(scored))
        marks.name_points(ax, names, list(places.values()))
        style.legend(ax, entries, f"by {study.conditions[0].name}" if travels else phrase(held))
    return ax


def bytes_by_kind(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """Mean bytes on the wire, by kind of message."""
    study = as_grid(results)
    cells = marks.nonzero(study, "bytes_total", marks.across(study, at))
    need(cells, "a protocol that sends bytes")
    rows, names = marks.spread_rows(study, cells)
    traffic = study.rows("traffic", rows)
    need(len(traffic), "a protocol that sends bytes")
    kinds = traffic["kind"].astype(str) + traffic["direction"].map({"up": " ↑", "down": " ↓"}).astype(str)
    largest = traffic["bytes"].groupby(kinds).sum().nlargest(_MOST_KINDS)
    largest = largest[largest >= 0.002 * largest.sum()].index
    sums = (
        traffic["bytes"].groupby([traffic["cell"], kinds.where(kinds.isin(largest), "other")]).sum().unstack()
    )
    runs = [study.estimate(cell, "bytes_total").size for cell in rows]
    means = sums.reindex([cell.number for cell in rows]).div(runs, axis=0)
    order = sorted(means.columns, key=lambda kind: (kind == "other", kind.endswith("↓")))
    with style.canvas(ax, len(rows)) as ax:
        parts = {kind: means[kind].tolist() for kind in order}
        marks.stacks(ax, names, parts, describe("bytes_total"), marks.rows_title(study, rows))
    return ax


def regret_causes(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """Regret split into learning, sparse communication, delay and dropout. It needs `explain: true`."""
    study = as_grid(results)
    cells = explained(study, marks.across(study, at))
    need(cells, "a study with `explain: true`")
    rows, names = marks.spread_rows(study, cells)
    parts = {describe(cause).name: [study.estimate(cell, cause).mean for cell in rows] for cause in CAUSES}
    totals = [study.estimate(cell, "regret_offered") for cell in rows]
    with style.canvas(ax, len(rows)) as ax:
        marks.dots(ax, style.Look(style.INK, "|"), range(len(rows)), totals, upright=False)
        total = {"total": Line2D([], [], color=style.INK, marker="|", linewidth=1.2)}
        marks.stacks(ax, names, parts, describe("regret_offered"), marks.rows_title(study, rows), total)
    return ax

"""What the bytes buy, what they are made of, and what regret is made of."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from netsim.report.analysis.breakdowns import causes, explained
from netsim.report.analysis.budgets import front
from netsim.report.analysis.grid import Grid, Source, as_grid
from netsim.report.analysis.measures import describe
from netsim.report.figures.labels import Label, name_points
from netsim.report.figures.marks import crosses, curve, dots, protocol_looks, stacks
from netsim.report.figures.selection import (
    At,
    across,
    conditions,
    key_name,
    measured,
    need,
    nonzero,
    rows_title,
    spread_rows,
    values_of,
)
from netsim.report.figures.style import INK, Look, canvas, legend, scale_axis

_MOST_KINDS = 7
_MOST_LABELS = 60


def follows_condition(study: Grid) -> bool:
    """Whether one frontier can hold the whole sweep: a few values of one condition."""
    return len(study.dimensions) == len(study.conditions) == 1 and len(study.points) <= 8


def frontier(results: Source, ax: Axes | None = None, *, at: At = None, cost: str | None = None) -> Axes:
    """The score against bytes, or another `cost` such as "exchanges", with a label on every point.

    Lines join the settings that no cheaper one of their protocol beats. If all that is swept is one
    condition, and `at` is not given, dotted lines follow it instead.
    """
    study = as_grid(results)
    goal, look = study.goals[0], protocol_looks(study)
    goal = goal._replace(cost=measured(study, cost)) if cost else goal
    travels = not at and follows_condition(study)
    held = {} if travels else study.hold(at)
    cells = study.having(goal.cost.column, study.having(goal.score.column, study.select(held)))
    cells = [cell for cell in cells if cell.protocol in goal.protocols]
    costs, scores = (
        {cell.number: study.estimate(cell, measure.column) for cell in cells}
        for measure in (goal.cost, goal.score)
    )
    need(any(each.mean for each in costs.values()), f"a protocol with {goal.cost.name}")
    places = {number: (costs[number].mean, scores[number].mean) for number in costs}
    crowded = len(cells) > _MOST_LABELS
    with canvas(ax) as ax:
        entries, spending, labels = {}, [], []
        for label in dict.fromkeys(cell.protocol for cell in cells):
            own, colour = [cell for cell in cells if cell.protocol == label], look[label].colour
            free = [axis for axis in own[0].levels if axis not in held]
            x, y = np.array([places[cell.number] for cell in own]).T
            if not x.any():
                ax.axhline(y.min(), color=colour, linestyle=look[label].dashes, linewidth=1.2)
                best = own[y.argmin()]
                at_best = f", at its best: {values_of(best, free)}" if travels and np.ptp(y) else ""
                entries[f"{best.name}, no {goal.cost.name}{at_best}"] = look[label].handle(False)
                continue
            wide, tall = ([each[cell.number].half for cell in own] for each in (costs, scores))
            ax.errorbar(x, y, tall, wide, look[label].marker, color=colour, elinewidth=1)
            line = own if travels else front(study, goal, own)
            if len(line) > 1 and not (travels and study.conditions[0].positions is None):
                pen = look[label]._replace(dashes=":") if travels else look[label]
                curve(ax, pen, *np.array([places[cell.number] for cell in line]).T)
            for cell in (line if crowded else own) if free else ():
                labels.append(Label(values_of(cell, free), places[cell.number], colour))
            by = f"{label}, by {', '.join(map(key_name, free))}"
            entries[by if free and not travels else own[0].name] = look[label].handle()
            spending += own
        entries |= crosses(ax, [places[cell.number] for cell in spending if study.unfinished(cell)])
        spent, scored = [costs[cell.number].mean for cell in spending], [y for _, y in places.values()]
        scale_axis(ax, "x", goal.cost, spent, log=max(spent) > 5 * min(spent))
        scale_axis(ax, "y", goal.score, scored, log=max(scored) > 8 * min(scored))
        name_points(ax, labels, [places[cell.number] for cell in spending])
        where = f"by {key_name(study.conditions[0])}" if travels else conditions(held)
        note = "labels on the frontier only" if crowded and not travels else ""
        legend(ax, entries, "; ".join(filter(None, [where, note])))
    return ax


def bytes_by_kind(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """Mean bytes on the wire, by kind of message."""
    study = as_grid(results)
    cells = nonzero(study, "bytes_total", across(study, at))
    need(cells, "a protocol that sends bytes")
    rows, names = spread_rows(study, cells)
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
    with canvas(ax, len(rows)) as ax:
        parts = {kind: means[kind].tolist() for kind in order}
        stacks(ax, names, parts, describe("bytes_total"), rows_title(study, rows))
    return ax


def regret_causes(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """Regret split into its causes, such as learning and delay. It needs `explain: true`."""
    study = as_grid(results)
    cells = explained(study, across(study, at))
    need(cells, "a study with `explain: true`")
    rows, names = spread_rows(study, cells)
    parts = {describe(one).name: [study.estimate(cell, one).mean for cell in rows] for one in causes(study)}
    totals = [study.estimate(cell, "regret_offered") for cell in rows]
    with canvas(ax, len(rows)) as ax:
        dots(ax, Look(INK, "|"), range(len(rows)), totals, upright=False)
        total = {"total": Line2D([], [], color=INK, marker="|", linewidth=1.2)}
        stacks(ax, names, parts, describe("regret_offered"), rows_title(study, rows), total)
    return ax

"""A measure by protocol, against a swept key, and over two of them."""

from collections.abc import Sequence

import numpy as np
import seaborn as sns
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from netsim.report.analysis.grid import Cell, Grid, Source, as_grid, phrase
from netsim.report.analysis.measures import Measure, number
from netsim.report.analysis.ranking import contests, difference
from netsim.report.analysis.sweep import NOT_SWEPT, Dimension
from netsim.report.figures import marks, style
from netsim.report.figures.marks import At, need

_MOST_NUMBERS = 8
_MOST_WHISKERS = 15


def by_protocol(
    results: Source, ax: Axes | None = None, *, measure: str | None = None, at: At = None
) -> Axes:
    """A column of `runs` for each protocol: every replicate, their mean and its interval."""
    study = as_grid(results)
    shown, (cells, where) = marks.measured(study, measure), marks.chosen(study, at)
    cells, look = study.having(shown.column, cells), marks.looks(study)
    need(cells, f"runs with {shown.name}")
    with style.canvas(ax, len(cells)) as ax:
        for row, cell in enumerate(cells):
            values, mean = study.values(cell, shown.column), study.estimate(cell, shown.column)
            colour = look[cell.protocol].colour
            sns.scatterplot(x=values, y=row + 0.16, ax=ax, color=colour, alpha=0.4, s=12, linewidth=0)
            marks.dots(ax, look[cell.protocol], [row], [mean], upright=False)
        means = [study.estimate(cell, shown.column) for cell in cells]
        style.name_rows(ax, [cell.name for cell in cells])
        style.scale_axis(ax, "x", shown, [study.values(cell, shown.column) for cell in cells])
        for row, mean in enumerate(means):
            along = (ax.transScale + ax.transLimits).transform((mean.mean, row))[0]
            side = "left" if along < 0.15 else "right" if along > 0.85 else "center"
            ax.annotate(
                shown.text(mean), (mean.mean, row), (0, 6), textcoords="offset points", ha=side, size=8
            )
        stalled = [(means[row].mean, row) for row, cell in enumerate(cells) if study.unfinished(cell)]
        style.legend(ax, marks.crosses(ax, stalled), where)
    return ax


def _swept(study: Grid, key: str | None) -> Dimension:
    need(study.dimensions, "a sweep")
    return study.dimension(key) if key else (study.conditions or study.dimensions)[0]


def against(
    results: Source,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    key: str | None = None,
    at: At = None,
) -> Axes:
    """A column of `runs` against a swept key. Protocols that the key does not apply to are level lines."""
    study = as_grid(results)
    shown, axis, look = marks.measured(study, measure), _swept(study, key), marks.looks(study)
    held = study.hold(at, [axis])
    levels = range(len(axis.texts))
    best = [
        marks.nonzero(study, shown.column, study.best(study.select(held | {axis: level}))) for level in levels
    ]
    filled = [axis.texts[level] for level in levels if any(axis in cell.levels for cell in best[level])]
    need(set(filled) - {NOT_SWEPT}, f"runs with {shown.name}")
    drawn = [
        label for label in study.protocols if any(cell.protocol == label for cells in best for cell in cells)
    ]
    with style.canvas(ax) as ax:
        entries, means, stalled = {}, [], []
        for index, label in enumerate(drawn):
            line = {level: cell for level in levels for cell in best[level] if cell.protocol == label}
            first = next(iter(line.values()))
            estimates = [study.estimate(cell, shown.column) for cell in line.values()]
            y, half = [each.mean for each in estimates], [each.half for each in estimates]
            x = [
                axis.positions[level] if axis.positions else level + marks.dodge(index, len(drawn))
                for level in line
            ]
            if axis not in first.levels:
                ax.axhline(y[0], color=look[label].colour, linestyle=look[label].dashes, linewidth=1.2)
            elif axis.positions and len(line) > _MOST_WHISKERS:
                marks.curve(ax, look[label], x, y, half, index / len(drawn))
            else:
                if axis.positions:
                    marks.curve(ax, look[label], x, y)
                marks.dots(ax, look[label], x, estimates)
            stalled += [(x[n], y[n]) for n, cell in enumerate(line.values()) if study.unfinished(cell)]
            same = len({cell.setting for cell in line.values()}) == 1
            name = first.name if same else label if axis.protocols else f"{label} (best setting)"
            entries[name] = look[label].handle(axis in first.levels)
            means += y
        entries |= marks.crosses(ax, stalled)
        marks.sweep_axis(ax, axis)
        style.scale_axis(ax, "y", shown, means)
        style.legend(ax, entries, phrase(held))
    return ax


def differences(
    results: Source, ax: Axes | None = None, *, baseline: str | None = None, at: At = None
) -> Axes:
    """Each protocol's score less a baseline's, paired by replicate. By default that is the usual leader."""
    study = as_grid(results)
    goal, look = study.goal(marks.known(study, baseline) or study.goals[0].protocols[0]), marks.looks(study)
    score = goal.score.column
    leaders = [contest.standings[0].protocol for contest in contests(study, goal) if contest.standings]
    need(leaders or baseline, "a protocol that finishes")
    baseline = baseline or max(goal.protocols, key=leaders.count)
    cells = [cell for cell in study.having(score, marks.across(study, at)) if cell.protocol in goal.protocols]
    bases = {cell.point: cell for cell in cells if cell.protocol == baseline}
    cells = [
        c for c in cells if c.point in bases and c.protocol != baseline and c.protocol not in study.references
    ]
    need(cells and study.replicates > 1, "two protocols and two replicates")
    rows, names = marks.spread_rows(study, cells)
    gaps = [difference(study, score, cell, bases[cell.point]) for cell in rows]
    with style.canvas(ax, len(rows)) as ax:
        ax.axvline(0, color=look[baseline].colour, linewidth=1.2)
        for row, (cell, gap) in enumerate(zip(rows, gaps, strict=True)):
            marks.dots(ax, look[cell.protocol], [row], [gap], upright=False)
        stalled = [
            (gaps[n].mean, n)
            for n, c in enumerate(rows)
            if study.unfinished(c) or study.unfinished(bases[c.point])
        ]
        entries = {f"baseline: {baseline}": look[baseline].handle(False)} | marks.crosses(ax, stalled)
        style.name_rows(ax, names)
        excess = Measure("", f"excess {goal.score.name}")
        style.scale_axis(ax, "x", excess, [gap.mean for gap in gaps], log=False, zero=False)
        style.legend(ax, entries, marks.rows_title(study, rows))
    return ax


def _plane(
    study: Grid, keys: Sequence[str] | None, usable: Sequence[Dimension]
) -> tuple[Dimension, Dimension]:
    plane = (
        [study.dimension(key) for key in keys]
        if keys
        else [axis for axis in usable if len(axis.texts) > 1][:2]
    )
    need(len(set(plane)) == 2 and set(plane) <= set(usable), "two swept keys that apply to it")
    return plane[0], plane[1]


def _label_plane(ax: Axes, across: Dimension, up: Dimension) -> None:
    stride = -(-len(up.texts) // 12)
    style.name_columns(ax, across.texts, [level + 0.5 for level in range(len(across.texts))])
    names = [style.literal(text, 14, 2) for text in up.texts[::stride]]
    ax.set_yticks(np.arange(0, len(up.texts), stride) + 0.5, names, rotation=0)
    ax.set_xlabel(style.literal(across.title, 50))
    ax.set_ylabel(style.literal(up.title, 34))
    ax.set_ylim(0, len(up.texts))
    ax.tick_params(length=0)
    ax.grid(False)


def heat_map(
    results: Source,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    protocol: str | None = None,
    keys: Sequence[str] | None = None,
    at: At = None,
) -> Axes:
    """One protocol's mean over two swept keys. The colours' range is the same for every protocol."""
    study = as_grid(results)
    shown = marks.measured(study, measure)
    protocol = marks.known(study, protocol) or study.protocols[0]
    across, up = _plane(
        study, keys, [a for a in study.dimensions if not a.protocols or protocol in a.protocols]
    )
    held = study.hold(at, [across, up])
    cells = marks.nonzero(study, shown.column, study.select(held))
    squares: dict[tuple[int, int], list[Cell]] = {}
    for cell in cells:
        if cell.protocol == protocol:
            squares.setdefault((cell.levels[up], cell.levels[across]), []).append(cell)
    need(squares, f"runs with {shown.name}")
    need(keys or all(len(set(side)) > 1 for side in zip(*squares, strict=True)), "runs along both keys")
    grid, stalled = (
        np.full((len(up.texts), len(across.texts)), np.nan),
        np.zeros((len(up.texts), len(across.texts)), bool),
    )
    for square, rivals in squares.items():
        cell = study.best(rivals)[0]
        grid[square], stalled[square] = study.estimate(cell, shown.column).mean, study.unfinished(cell)
    mapped = [cell for cell in cells if len(cell.levels) > 1 and cell.protocol not in study.references]
    own = [cell for rivals in squares.values() for cell in rivals]
    means = [study.estimate(cell, shown.column).mean for cell in mapped + own]
    low, high = min(means), max(means)
    factor, unit = shown.scale(high)
    log = high > 20 * low > 0
    norm = (colors.LogNorm if log else colors.Normalize)(low / factor, high / factor)
    with style.canvas(ax) as ax:
        bar = {"label": shown.title + (f" ({unit or shown.unit})" if shown.unit else "")}
        sns.heatmap(
            grid / factor,
            ax=ax,
            norm=norm,
            cmap="cividis",
            linewidths=0.5,
            cbar_kws=bar,
            xticklabels=False,
            yticklabels=False,
        )
        if scale := ax.collections[0].colorbar:
            scale.locator = (
                ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 3)) if log else scale.locator
            )
            scale.formatter = ticker.FuncFormatter(lambda value, _: number(value))
            scale.minorticks_off()
        for (row, column), value in np.ndenumerate(grid / factor):
            text = (number(value) if max(grid.shape) <= _MOST_NUMBERS else "") + "×" * int(
                stalled[row, column]
            )
            if np.isfinite(value) and text:
                ink = "white" if norm(value) < 0.55 else "black"
                ax.text(
                    column + 0.5,
                    row + 0.5,
                    text,
                    ha="center",
                    va="center",
                    size=8 if grid.shape[1] <= 5 else 6,
                    color=ink,
                )
        _label_plane(ax, across, up)
        notes = [phrase(held), "× did not finish" if stalled.any() else ""]
        style.legend(ax, {protocol: marks.looks(study)[protocol].handle()}, "; ".join(filter(None, notes)))
    return ax


def winners(
    results: Source, ax: Axes | None = None, *, keys: Sequence[str] | None = None, at: At = None
) -> Axes:
    """The protocol that wins at each point of two swept conditions."""
    study = as_grid(results)
    across, up = _plane(study, keys, study.conditions)
    held, look = study.hold(at, [across, up]), marks.looks(study)
    played = [
        each for each in contests(study, study.goals[0]) if each.margin and each.standings[0].matches(held)
    ]
    need(played, "two protocols to rank")
    with style.canvas(ax) as ax:
        entries = {}
        for label in [*study.protocols, None]:
            won = [study.levels(contest.point) for contest in played if contest.winner == label]
            if won:
                x, y = (np.array([levels[axis] for levels in won]) for axis in (across, up))
                ax.bar(
                    x + 0.5, 1, 1, y, color=look[label].colour if label else style.FAINT, edgecolor="white"
                )
                entries[label or "cannot tell"] = look[label].handle() if label else Patch(color=style.FAINT)
                if label:
                    ax.plot(x + 0.5, y + 0.5, look[label].marker, color="white")
        ax.set_xlim(0, len(across.texts))
        _label_plane(ax, across, up)
        style.legend(ax, entries, phrase(held))
    return ax

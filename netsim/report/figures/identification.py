"""Runs that look for the best arm, and end when they have it."""

import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes

from netsim.report.analysis.grid import Cell, Grid, Source, as_grid
from netsim.report.analysis.measures import ACTIVITIES, describe
from netsim.report.analysis.statistics import proportion
from netsim.report.figures.marks import crosses, dots, protocol_looks, stacks
from netsim.report.figures.selection import At, across, chosen, need, rows_title, spread_rows
from netsim.report.figures.style import FAINT, INK, Look, canvas, legend, name_rows, room, scale_axis

_WHAT = "runs that identify the best arm"
_MOST_AGENTS = 30


def _rows(study: Grid, column: str, at: At) -> tuple[list[Cell], list[str]]:
    cells = [cell for cell in study.having(column, across(study, at)) if cell.protocol in study.identifying]
    need(cells, _WHAT)
    return spread_rows(study, cells)


def samples_against_bound(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The samples that an answer took, beside the fewest that any δ-correct algorithm needs."""
    study = as_grid(results)
    (rows, names), look = _rows(study, "lower_bound", at), protocol_looks(study)
    samples = [study.estimate(cell, "samples") for cell in rows]
    bounds = [study.estimate(cell, "lower_bound").mean for cell in rows]
    with canvas(ax, len(rows)) as ax:
        for row, cell in enumerate(rows):
            dots(ax, look[cell.protocol], [row], [samples[row]], upright=False)
        means = [each.mean for each in samples]
        ax.hlines(range(len(rows)), bounds, means, FAINT, linewidth=2.5, zorder=1)
        bound = ax.plot(bounds, range(len(rows)), "|", color=INK, markersize=9, markeredgewidth=1.5)[0]
        stalled = [(means[row], row) for row, cell in enumerate(rows) if study.unfinished(cell)]
        entries = {"lower bound": bound} | crosses(ax, stalled)
        name_rows(ax, names)
        scale_axis(ax, "x", describe("samples"), [means, bounds], log=True)
        legend(ax, entries, rows_title(study, rows))
    return ax


def time_to_answer(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The time to the answer, split into an average agent's sampling, idling and waiting."""
    study = as_grid(results)
    rows, names = _rows(study, "answer_s", at)
    parts = {describe(part).name: [study.estimate(cell, part).mean for cell in rows] for part in ACTIVITIES}
    with canvas(ax, len(rows)) as ax:
        totals = [study.estimate(cell, "answer_s") for cell in rows]
        dots(ax, Look(INK, "|"), range(len(rows)), totals, upright=False)
        stacks(ax, names, parts, describe("answer_s"), rows_title(study, rows))
    return ax


def error_rate(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The share of answers that are wrong, with its exact interval."""
    study = as_grid(results)
    (rows, names), look = _rows(study, "error_rate", at), protocol_looks(study)
    with canvas(ax, len(rows)) as ax:
        highs = []
        for row, cell in enumerate(rows):
            share, _, answers = study.estimate(cell, "error_rate")
            low, high = proportion(round(share * answers), answers)
            colour, marker, _ = look[cell.protocol]
            ax.hlines(row, low, high, colour, linewidth=1.2)
            ax.plot(share, row, marker, color=colour, clip_on=False, zorder=3)
            highs.append(high)
        name_rows(ax, names)
        scale_axis(ax, "x", describe("error_rate"), highs, log=False)
        legend(ax, {}, rows_title(study, rows))
    return ax


def surviving_arms(
    results: Source, ax: Axes | None = None, *, protocol: str | None = None, at: At = None
) -> Axes:
    """The arms that each agent still holds after each phase, in one protocol's first replicate."""
    study = as_grid(results)
    cells, where = chosen(study, at, protocol)
    phases = study.rows("phases", cells, replicates=1)
    need(len(phases) and "active_arms" in phases, "a protocol that eliminates arms in phases")
    cell = study.cells[phases["cell"].min()]
    own = phases[phases["cell"] == cell.number]
    grid = own.pivot_table("active_arms", "client", "phase", "last").ffill(axis=1).head(_MOST_AGENTS)
    colour = protocol_looks(study)[cell.protocol].colour
    with canvas(ax) as ax:
        most = grid.max(axis=None)
        ramp = colors.LinearSegmentedColormap.from_list("", ["#f2f2f2", colour])
        mesh = ax.pcolormesh(grid.to_numpy(float), cmap=ramp, vmin=1, edgecolors="white", linewidth=0.5)
        ax.figure.colorbar(mesh, ax=ax, label="Arms left", ticks=ticker.MaxNLocator(integer=True))
        if len(grid) <= 12 and len(grid.columns) <= room(ax, 16):
            for (row, column), arms in np.ndenumerate(grid.to_numpy(float)):
                ink = "white" if arms - 1 > 0.6 * (most - 1) else INK
                text = f"{arms:.0f}" if np.isfinite(arms) else ""
                ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
        for axis, names in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
            stride = -(-len(names) // 12)
            axis.set_ticks(np.arange(0, len(names), stride) + 0.5, [str(name) for name in names[::stride]])
        ax.invert_yaxis()
        some = f" (first {len(grid)})" if own["client"].nunique() > len(grid) else ""
        ax.set(xlabel="Phase", ylabel=f"Agent{some}")
        ax.tick_params(length=0, rotation=0)
        ax.grid(False)
        legend(ax, {}, "; ".join(filter(None, [f"Protocol {cell.name}", where])))
    return ax

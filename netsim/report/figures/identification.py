"""Runs that look for the best arm, and end when they have it."""

import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes

from netsim.report.analysis.grid import Cell, Grid, Source, as_grid
from netsim.report.analysis.measures import ACTIVITIES, describe
from netsim.report.analysis.statistics import proportion
from netsim.report.figures import marks, style
from netsim.report.figures.marks import At, need

_WHAT = "runs that identify the best arm"
_MOST_AGENTS = 30


def _rows(study: Grid, column: str, at: At) -> tuple[list[Cell], list[str]]:
    cells = [
        cell for cell in study.having(column, marks.across(study, at)) if cell.protocol in study.identifying
    ]
    need(cells, _WHAT)
    return marks.spread_rows(study, cells)


def samples_against_bound(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The samples that an answer took, beside the fewest that any δ-correct algorithm needs."""
    study = as_grid(results)
    (rows, names), look = _rows(study, "lower_bound", at), marks.looks(study)
    samples = [study.estimate(cell, "samples") for cell in rows]
    bounds = [study.estimate(cell, "lower_bound").mean for cell in rows]
    with style.canvas(ax, len(rows)) as ax:
        for row, cell in enumerate(rows):
            marks.dots(ax, look[cell.protocol], [row], [samples[row]], upright=False)
        means = [each.mean for each in samples]
        ax.hlines(range(len(rows)), bounds, means, style.FAINT, linewidth=2.5, zorder=1)
        bound = ax.plot(bounds, range(len(rows)), "|", color=style.INK, markersize=9, markeredgewidth=1.5)[0]
        stalled = [(means[row], row) for row, cell in enumerate(rows) if study.unfinished(cell)]
        entries = {"lower bound": bound} | marks.crosses(ax, stalled)
        style.name_rows(ax, names)
        style.scale_axis(ax, "x", describe("samples"), [means, bounds], log=True)
        style.legend(ax, entries, marks.rows_title(study, rows))
    return ax


def time_to_answer(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The time to the answer, split into an average agent's sampling, idling and waiting."""
    study = as_grid(results)
    rows, names = _rows(study, "answer_s", at)
    parts = {describe(part).name: [study.estimate(cell, part).mean for cell in rows] for part in ACTIVITIES}
    with style.canvas(ax, len(rows)) as ax:
        totals = [study.estimate(cell, "answer_s") for cell in rows]
        marks.dots(ax, style.Look(style.INK, "|"), range(len(rows)), totals, upright=False)
        marks.stacks(ax, names, parts, describe("answer_s"), marks.rows_title(study, rows))
    return ax


def error_rate(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The share of answers that are wrong, with its exact interval."""
    study = as_grid(results)
    (rows, names), look = _rows(study, "error_rate", at), marks.looks(study)
    with style.canvas(ax, len(rows)) as ax:
        highs = []
        for row, cell in enumerate(rows):
            share, _, answers = study.estimate(cell, "error_rate")
            low, high = proportion(round(share * answers), answers)
            colour, marker, _ = look[cell.protocol]
            ax.hlines(row, low, high, colour, linewidth=1.2)
            ax.plot(share, row, marker, color=colour, clip_on=False, zorder=3)
            highs.append(high)
        style.name_rows(ax, names)
        style.scale_axis(ax, "x", describe("error_rate"), highs, log=False)
        style.legend(ax, {}, marks.rows_title(study, rows))
    return ax


def surviving_arms(
    results: Source, ax: Axes | None = None, *, protocol: str | None = None, at: At = None
) -> Axes:
    """The arms that each agent still holds after each phase, in one protocol's first replicate."""
    study = as_grid(results)
    cells, where = marks.chosen(study, at, protocol)
    phases = study.rows("phases", cells, replicates=1)
    need(len(phases) and "active_arms" in phases, "a protocol that eliminates arms in phases")
    cell = study.cells[phases["cell"].min()]
    own = phases[phases["cell"] == cell.number]
    grid = own.pivot_table("active_arms", "client", "phase", "last").ffill(axis=1).head(_MOST_AGENTS)
    colour = marks.looks(study)[cell.protocol].colour
    with style.canvas(ax) as ax:
        numbered = len(grid) <= 12 and len(grid.columns) <= 16
        bar = {"label": "Arms left", "ticks": ticker.MaxNLocator(integer=True)}
        shades = sns.light_palette(colour, as_cmap=True)
        sns.heatmap(grid, ax=ax, cmap=shades, vmin=1, annot=numbered, fmt=".0f", linewidths=0.5, cbar_kws=bar)
        some = f" (first {len(grid)})" if own["client"].nunique() > len(grid) else ""
        ax.set(xlabel="Phase", ylabel=f"Agent{some}")
        ax.tick_params(length=0, rotation=0)
        ax.grid(False)
        style.legend(ax, {}, ", ".join(filter(None, [f"Protocol {cell.name}", where])))
    return ax

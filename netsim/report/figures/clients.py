"""How results spread over clients and their groups."""

from matplotlib.axes import Axes

from netsim.report.analysis import breakdowns
from netsim.report.analysis.grid import Source, as_grid, numbers, with_shares
from netsim.report.analysis.measures import describe
from netsim.report.analysis.statistics import estimate
from netsim.report.figures import marks, style
from netsim.report.figures.marks import At, need


def client_spread(
    results: Source, ax: Axes | None = None, *, measure: str = "regret_per_request", at: At = None
) -> Axes:
    """The distribution of a column of `clients`, over all replicates."""
    study = as_grid(results)
    cells, where = marks.chosen(study, at)
    cells = marks.nonzero(study, measure, cells) if measure in study.runs else cells
    clients = with_shares(study.rows("clients", cells))
    need(len(clients) and clients["client"].nunique() > 1, "several clients")
    values = numbers(clients, measure)
    samples = [(cell, values[clients["cell"] == cell.number].dropna().to_numpy()) for cell in cells]
    samples = [(cell, each) for cell, each in samples if len(each)]
    need(samples, f"clients with {describe(measure).name}")
    shown = describe("client_bytes" if measure == "bytes_total" else measure)
    with style.canvas(ax) as ax:
        marks.distributions(ax, study, samples, shown, "clients", where)
    return ax


def by_group(
    results: Source, ax: Axes | None = None, *, measure: str = "regret_per_request", at: At = None
) -> Axes:
    """For each group of clients: `regret_per_request`, `client_bytes`, or a mean such as `age_mean_s`."""
    study = as_grid(results)
    cells, where = marks.chosen(study, at)
    cells = marks.nonzero(study, "bytes_total" if measure == "client_bytes" else measure, cells)
    table, look = breakdowns.by_group(study, cells), marks.looks(study)
    need(len(table) and numbers(table, measure).any(), f"groups of clients with {describe(measure).name}")
    groups = list(dict.fromkeys(table["group"]))
    with style.canvas(ax, len(groups) * (len(cells) + 1) // 2) as ax:
        means = []
        for index, cell in enumerate(cells):
            own = table[table["cell"] == cell.number]
            found = [estimate(own.loc[own["group"] == group, measure]) for group in groups]
            places = [row + marks.dodge(index, len(cells)) for row in range(len(groups))]
            marks.dots(ax, look[cell.protocol], places, found, upright=False)
            means += [each.mean for each in found]
        for row in range(1, len(groups)):
            ax.axhline(row - 0.5, color=style.FAINT, linewidth=0.6)
        style.name_rows(ax, groups)
        style.scale_axis(ax, "x", describe(measure), means)
        style.legend(ax, {cell.name: look[cell.protocol].handle() for cell in cells}, where)
    return ax

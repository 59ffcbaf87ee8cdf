"""How results spread over clients and their groups."""

from matplotlib.axes import Axes

from netsim.report.analysis import breakdowns
from netsim.report.analysis.grid import Source, as_grid, numbers, with_shares
from netsim.report.analysis.measures import describe
from netsim.report.figures.marks import distributions, dodge, dots, protocol_looks
from netsim.report.figures.selection import At, chosen, need, nonzero
from netsim.report.figures.style import FAINT, canvas, legend, name_rows, scale_axis


def client_spread(
    results: Source, ax: Axes | None = None, *, measure: str = "regret_per_request", at: At = None
) -> Axes:
    """The distribution of a column of `clients`, over all replicates."""
    study = as_grid(results)
    cells, where = chosen(study, at)
    cells = nonzero(study, measure, cells) if measure in study.runs else cells
    clients = with_shares(study.rows("clients", cells))
    need(len(clients) and clients["client"].nunique() > 1, "several clients")
    values = numbers(clients, measure)
    samples = [(cell, values[clients["cell"] == cell.number].dropna().to_numpy()) for cell in cells]
    samples = [(cell, each) for cell, each in samples if len(each)]
    need(samples, f"clients with {describe(measure).name}")
    shown = describe("client_bytes" if measure == "bytes_total" else measure)
    with canvas(ax) as ax:
        distributions(ax, study, samples, shown, "clients", where)
    return ax


def by_group(
    results: Source, ax: Axes | None = None, *, measure: str = "regret_per_request", at: At = None
) -> Axes:
    """For each group of clients: `regret_per_request`, `client_bytes`, or a mean such as `age_mean_s`."""
    study = as_grid(results)
    cells, where = chosen(study, at)
    cells = nonzero(study, "bytes_total" if measure == "client_bytes" else measure, cells)
    table, look = breakdowns.by_group(study, cells), protocol_looks(study)
    need(len(table) and numbers(table, measure).any(), f"groups of clients with {describe(measure).name}")
    groups = list(dict.fromkeys(table["group"]))
    with canvas(ax, len(groups) * (len(cells) + 1) // 2) as ax:
        means = []
        for index, cell in enumerate(cells):
            own = table[table["cell"] == cell.number]
            found = [study.mean_of(own.loc[own["group"] == group, measure]) for group in groups]
            places = [row + dodge(index, len(cells)) for row in range(len(groups))]
            dots(ax, look[cell.protocol], places, found, upright=False)
            means += [each.mean for each in found]
        for row in range(1, len(groups)):
            ax.axhline(row - 0.5, color=FAINT, linewidth=0.6)
        name_rows(ax, groups)
        scale_axis(ax, "x", describe(measure), means)
        legend(ax, {cell.name: look[cell.protocol].handle() for cell in cells}, where)
    return ax

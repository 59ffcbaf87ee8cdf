"""What deciding on stale data cost in regret, where a study can tell."""

from typing import NamedTuple

from netsim.report.analysis.grid import Cell, Grid
from netsim.report.analysis.statistics import Estimate


class Cost(NamedTuple):
    """A cell's regret less that of a learner with all data at once."""

    extra: Estimate
    reference: Cell | None
    """The reference protocol that stands for that learner. None if it is the cell's own central twin."""


def cost(study: Grid, cell: Cell) -> Cost | None:
    """By the cell's twin with `explain`, in total regret; or else by the best reference, in the score."""
    if cell.point in study.unrankable:
        return None
    if study.having("regret_learning", [cell]):
        own, central = (study.values(cell, column) for column in ("regret_offered", "regret_learning"))
        return Cost(study.paired(own, central, cell), None)
    goal = study.goal(cell.protocol)
    score, free = goal.score.column, set(study.references).intersection(goal.protocols)
    references = study.having(score, (c for c in study.cells if c.point == cell.point and c.protocol in free))
    if not references:
        return None
    best = min(references, key=lambda each: study.estimate(each, score).mean)
    return Cost(study.difference(score, cell, best), best)

"""Which differences are clear. One error rate holds for a whole report.

Every comparison that a report might make is listed here before any is judged, also those that turn
out not to be worth a sentence, and Holm's rule judges them together. So a new kind of claim adds its
comparisons to `_questions`, and asks `Evidence.clear`.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from netsim.report.analysis.breakdowns import disparities
from netsim.report.analysis.grid import Cell, Goal, Grid
from netsim.report.analysis.staleness import cost
from netsim.report.analysis.statistics import Estimate, holm_limit
from netsim.report.analysis.trends import trends


class Evidence(NamedTuple):
    """The outcome of all of a study's tests."""

    limit: float
    """The largest p-value that stands."""
    ranked: frozenset[tuple[int, int]]
    """The numbers of two cells at one point, the first of which clearly has the lower score."""

    def clear(self, difference: Estimate, among: int = 1) -> bool:
        """Whether it is more than chance. `among` counts the comparisons of its question."""
        return difference.p_value * among <= self.limit

    def leads(self, cell: Cell, rival: Cell) -> bool:
        """Whether a cell is clearly ahead of one of another protocol at its point."""
        return (cell.number, rival.number) in self.ranked


_judged: WeakKeyDictionary[Grid, Evidence] = WeakKeyDictionary()


def evidence(study: Grid) -> Evidence:
    """Sentences, tables and figures all ask here, so that they agree."""
    if study not in _judged:
        rivalries = {pair: gap for goal in study.goals for pair, gap in _rivalries(study, goal)}
        tests = [(gap.p_value, 1.0) for gap in rivalries.values()]
        for goal in study.goals:
            for question in _questions(study, goal):
                tests += [(each.p_value, 1 / len(question)) for each in question]
        limit = holm_limit([p_value for p_value, _ in tests], [weight for _, weight in tests])
        ranked = (
            pair if gap.mean < 0 else pair[::-1] for pair, gap in rivalries.items() if gap.p_value <= limit
        )
        _judged[study] = Evidence(limit, frozenset(ranked))
    return _judged[study]


def _rivalries(study: Grid, goal: Goal) -> Iterator[tuple[tuple[int, int], Estimate]]:
    """At each point, every finished setting less every one of each other protocol."""
    points = defaultdict(list)
    for cell in study.entrants(goal):
        if not study.unfinished(cell) and cell.point not in study.unrankable:
            points[cell.point].append(cell)
    for cells in points.values():
        for first, second in itertools.combinations(cells, 2):
            if first.protocol != second.protocol:
                yield (first.number, second.number), study.difference(goal.score.column, first, second)


def _questions(study: Grid, goal: Goal) -> Iterator[Collection[Estimate]]:
    """The comparisons other than between protocols. Those of one question weigh as much as one rivalry."""
    for trend in trends(study, goal):
        yield from ([step.change for step in line.steps] for line in trend.lines)
    cells = study.entrants(goal, study.hold(None))
    yield from (disparity.gaps.values() for disparity in disparities(study, cells))
    yield from ([found.extra] for cell in cells if (found := cost(study, cell)))

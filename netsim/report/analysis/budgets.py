"""The frontier of a score against bytes, and protocols compared at equal bytes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netsim.report.analysis.grid import Cell, Goal, Grid, Point
from netsim.report.analysis.statistics import Estimate, discoveries, estimate, paired


class Match(NamedTuple):
    """Two protocols that may spend the same."""

    point: Point
    budget: float
    protocols: tuple[str, str]
    scores: tuple[Estimate, Estimate]
    difference: Estimate
    """The first less the second."""
    decided: bool = False

    @property
    def winner(self) -> str | None:
        return self.protocols[self.difference.mean > 0] if self.decided else None


def front(study: Grid, goal: Goal, cells: Iterable[Cell]) -> list[Cell]:
    """The finished cells that no cheaper one beats, from the cheapest up."""
    means = [
        (study.estimate(cell, goal.cost.column).mean, study.estimate(cell, goal.score.column).mean, cell)
        for cell in study.having(goal.score.column, cells)
        if not study.unfinished(cell)
    ]
    kept, lowest = [], np.inf
    for _, score, cell in sorted(means):
        if score < lowest:
            kept.append(cell)
            lowest = score
    return kept


def _within(study: Grid, goal: Goal, cells: Sequence[Cell], budget: float) -> np.ndarray:
    """Each replicate's score on a front, linear in the logarithm of bytes, and level past its last cell."""
    costs = np.log([study.estimate(cell, goal.cost.column).mean for cell in cells])
    scores = np.array([study.values(cell, goal.score.column) for cell in cells])
    return np.array([np.interp(np.log(budget), costs, replicate) for replicate in scores.T])


def matches(study: Grid, goal: Goal) -> list[Match]:
    """For each pair of protocols at each point: the ends and middle of the range of bytes that both span."""
    played = list(_matches(study, goal))
    decided = discoveries([match.difference.p_value for match in played])
    return [match._replace(decided=bool(sure)) for match, sure in zip(played, decided, strict=True)]


def _matches(study: Grid, goal: Goal) -> Iterator[Match]:
    tried: dict[Point, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in study.having(goal.score.column, study.cells):
        spends = study.estimate(cell, goal.cost.column).mean > 0
        if spends and cell.protocol in goal.protocols and not study.unfinished(cell):
            tried[cell.point][cell.protocol].append(cell)
    for point, settings in tried.items():
        fronts = {label: front(study, goal, cells) for label, cells in settings.items()}
        spent = {
            label: [study.estimate(cell, goal.cost.column).mean for cell in cells]
            for label, cells in settings.items()
        }
        for pair in itertools.combinations(settings, 2):
            low, high = max(min(spent[label]) for label in pair), min(max(spent[label]) for label in pair)
            if low > high or all(len(settings[label]) == 1 for label in pair):
                continue
            for budget in np.geomspace(low, high, 3 if high > 1.5 * low else 1).tolist():
                first, second = (_within(study, goal, fronts[label], budget) for label in pair)
                yield Match(point, budget, pair, (estimate(first), estimate(second)), paired(first, second))

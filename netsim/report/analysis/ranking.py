"""Who leads at each point, whether the data can tell, and where the lead changes."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netsim.report.analysis.grid import Cell, Goal, Grid, Point
from netsim.report.analysis.statistics import Estimate, discoveries, paired
from netsim.report.analysis.sweep import Dimension


class Contest(NamedTuple):
    point: Point
    standings: list[Cell]
    """Each protocol's best setting, from the lowest mean up. References and unfinished cells are left out."""
    margin: Estimate | None
    """The second less the first, paired by replicate."""
    decided: bool
    """Whether the first is ahead of every other protocol by more than chance."""
    close: list[Cell]
    """Those that the first cannot be told from."""
    barred: list[Cell]
    """The protocols that finish with none of their settings."""

    @property
    def winner(self) -> str | None:
        return self.standings[0].protocol if self.decided else None


class Crossover(NamedTuple):
    dimension: Dimension
    before: Contest
    after: Contest
    position: float | None
    """Where the two protocols' means meet, by interpolation."""


def difference(study: Grid, column: str, first: Cell, second: Cell) -> Estimate:
    return paired(study.values(first, column), study.values(second, column))


def contests(study: Grid, goal: Goal) -> list[Contest]:
    """One contest a point, where any of the goal's protocols has a result."""
    score = goal.score.column
    ranked = set(goal.protocols).difference(study.references)
    entrants = defaultdict(list)
    for cell in study.having(score, study.cells):
        if cell.protocol in ranked:
            entrants[cell.point].append(cell)
    found, p_values = [], []
    for point, cells in entrants.items():
        finished = [cell for cell in cells if not study.unfinished(cell)]
        standings = sorted(study.best(finished), key=lambda cell: study.estimate(cell, score).mean)
        barred = [cell for cell in study.best(cells) if study.unfinished(cell)]
        settings = Counter(cell.protocol for cell in finished)
        doubts: dict[str, float] = defaultdict(float)
        for rival in finished:
            if rival.protocol != standings[0].protocol:
                gap = difference(study, score, rival, standings[0])
                # The best of several settings had several chances to look good.
                doubt = gap.p_value * settings[standings[0].protocol] if gap.mean > 0 else 1.0
                doubts[rival.protocol] = max(doubts[rival.protocol], doubt)
        margin = difference(study, score, standings[1], standings[0]) if doubts else None
        worst = max(doubts.values(), default=1.0)
        close = [cell for cell in standings[1:] if doubts[cell.protocol] >= min(worst, 0.05)]
        found.append(Contest(point, standings, margin, False, close, barred))
        p_values.append(worst if doubts else math.nan)
    held = ~np.isnan(p_values)
    decided = np.zeros(len(found), bool)
    decided[held] = discoveries(np.array(p_values)[held])
    return [
        contest._replace(decided=True, close=[]) if sure else contest
        for contest, sure in zip(found, decided, strict=True)
    ]


def crossovers(study: Grid, goal: Goal, held: Sequence[Contest]) -> Iterator[Crossover]:
    """Along each numeric condition, the neighbouring decided points whose winners differ."""
    for index, dimension in enumerate(study.conditions):
        lines = defaultdict(list)
        for contest in held if dimension.positions else ():
            if contest.decided:
                lines[contest.point[:index] + contest.point[index + 1 :]].append(contest)
        for line in lines.values():
            for before, after in itertools.pairwise(line):
                if before.winner != after.winner:
                    between = [each for each in held if _between(each.point, before.point, after.point)]
                    yield Crossover(dimension, before, after, _meeting(study, goal, index, between))


def _between(point: Point, low: Point, high: Point) -> bool:
    return all(a <= b <= c for a, b, c in zip(low, point, high, strict=True))


def _meeting(study: Grid, goal: Goal, index: int, line: Sequence[Contest]) -> float | None:
    positions, gaps = study.conditions[index].positions or (), []
    for contest in line:
        cells = {cell.protocol: cell for cell in contest.standings}
        old, new = (cells.get(end.winner or "") for end in (line[0], line[-1]))
        if not (old and new):
            return None
        gaps.append((positions[contest.point[index]], difference(study, goal.score.column, old, new).mean))
    for (left, below), (right, above) in itertools.pairwise(gaps):
        if below < 0 <= above:
            share = below / (below - above)
            return left * (right / left) ** share if left > 0 else left + share * (right - left)
    return None

"""What a study shows, in sentences computed from its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from netsim.report.analysis import budgets
from netsim.report.analysis.grid import Goal, Grid, Point, Source, as_grid, phrase
from netsim.report.analysis.measures import counted, listed, number, percent
from netsim.report.analysis.ranking import Contest, Crossover, contests, crossovers, difference
from netsim.report.prose import effects
from netsim.report.prose.cautions import cautions

_MOST_OF_A_KIND = 3


class Finding(NamedTuple):
    claim: str
    evidence: str = ""

    def __str__(self) -> str:
        return f"{self.claim} {self.evidence}".strip()


def _at(study: Grid, points: Sequence[Point]) -> str:
    """' at latency 50 ms and 1 s', or nothing when no condition is swept."""
    if not study.conditions:
        return ""
    if len(points) == len(study.points) > 1:
        return f" at {'both' if len(points) == 2 else f'all {len(points):,}'} points"
    for axis, levels in zip(study.conditions, zip(*points, strict=True), strict=True):
        if set(points) == {point for point in study.points if study.levels(point)[axis] in levels}:
            chosen = sorted(set(levels))
            if axis.positions and 3 < len(chosen) == chosen[-1] - chosen[0] + 1:
                return f" at {axis.phrase(chosen[0])} to {axis.texts[chosen[-1]]}"
            return f" at {axis.name} {listed(axis.texts[level] for level in chosen)}"
    if len(points) <= 2:
        return f" at {' and at '.join(map(study.where, points))}"
    return f" at {len(points):,} of {len(study.points):,} points"


def _span(values: Sequence[float], write: Callable[[float], str] = number) -> str:
    return " to ".join(dict.fromkeys([write(min(values)), write(max(values))]))


def _saving(study: Grid, goal: Goal, contest: Contest) -> float:
    first, second = (study.estimate(cell, goal.score.column).mean for cell in contest.standings[:2])
    return 1 - first / second if second else 0.0


def _price(study: Grid, goal: Goal, contest: Contest) -> str:
    first, second = contest.standings[:2]
    mine, theirs = (study.estimate(cell, goal.cost.column).mean for cell in (first, second))
    extra, write = difference(study, goal.cost.column, first, second), goal.cost.text
    if not mine > 0:
        return "It sends nothing." if mine == 0 else ""
    sends = f"It sends {write(mine)}"
    if not theirs > 0:
        return f"{sends}, and {second.protocol} nothing."
    if not extra.excludes_zero:
        return f"{sends}, and {second.protocol} about as much ({write(theirs)})."
    ratio = mine / theirs
    share = f"{number(ratio, 2)} times as much" if ratio > 2 else percent(abs(ratio - 1))
    amount = f"{write(extra._replace(mean=abs(extra.mean)))} {'more' if extra.mean > 0 else 'less'}"
    return f"{sends}: {amount} than {second.protocol} ({share})."


def _lead(study: Grid, goal: Goal, won: Sequence[Contest]) -> Finding:
    widest = max(won, key=lambda contest: contest.margin.mean if contest.margin else 0)
    first, second = widest.standings[:2]
    assert widest.margin
    score = goal.score.text(study.estimate(first, goal.score.column))
    gap = f"{goal.score.text(widest.margin)} ({percent(_saving(study, goal, widest))}) below {second.name}"
    opening = "It"
    if len(won) > 1:
        savings = _span([_saving(study, goal, contest) for contest in won], percent)
        opening = f"It is {savings} below the next best. At {study.where(widest.point)} it"
    setting = f" with {first.setting}" if first.setting else ""
    return Finding(
        f"{first.protocol} has {goal.least}{_at(study, [contest.point for contest in won])}.",
        f"{opening} has {score}{setting}, which is {gap}. {_price(study, goal, widest)}".strip(),
    )


def _tied(goal: Goal, contest: Contest) -> tuple[str, ...]:
    labels = {cell.protocol for cell in [contest.standings[0], *contest.close]}
    return tuple(label for label in goal.protocols if label in labels)


def _draw(study: Grid, goal: Goal, drawn: Sequence[Contest]) -> Finding:
    tied, at = _tied(goal, drawn[0]), _at(study, [contest.point for contest in drawn])
    first, second = drawn[-1].standings[0], drawn[-1].close[0]
    gap = difference(study, goal.score.column, second, first)
    place = f" at {study.where(drawn[-1].point)}" if len(drawn) > 1 else ""
    said = [f"{first.name} is {goal.score.text(gap)} below {second.name}{place}"]
    doubt = "which among this many comparisons may be chance" if gap.excludes_zero else "which may be chance"
    said[0] += ", in a single replicate." if gap.size < 2 else f", {doubt}."
    if gap.mean == 0:
        said = [f"{first.name} and {second.name} have the same mean{place}."]
    spent = [study.estimate(cell, goal.cost.column).mean for cell in (first, second)]
    if difference(study, goal.cost.column, first, second).excludes_zero:
        low, high = map(goal.cost.text, sorted(spent))
        said.append(f"{(first, second)[spent[1] < spent[0]].protocol} sends less: {low} against {high}.")
    if behind := [cell.protocol for cell in drawn[-1].standings if cell.protocol not in tied]:
        said.append(f"{listed(behind)} {'is' if len(behind) == 1 else 'are'} clearly behind.")
    return Finding(f"The data cannot tell {listed(tied)} apart in {goal.score.name}{at}.", " ".join(said))


def _unopposed(study: Grid, goal: Goal, alone: Sequence[Contest]) -> Finding:
    cells = [contest.standings[0] for contest in alone]
    at = _at(study, [contest.point for contest in alone])
    score, cost = (
        measure.text(study.estimate(cells[0], measure.column))
        if len(cells) == 1
        else _span([study.estimate(cell, measure.column).mean for cell in cells], measure.text)
        for measure in (goal.score, goal.cost)
    )
    name = cells[0].name if len(cells) == 1 else cells[0].protocol
    amount = f"{score} samples" if goal.score.column == "samples" else f"a {goal.score.name} of {score}"
    if alone[0].barred:
        return Finding(f"Only {name} finishes every run{at}.", f"It has {amount}, and sends {cost}.")
    return Finding(f"{name} has {amount}{at if len(alone) < len(study.points) else ''}.", f"It sends {cost}.")


def _verdicts(study: Grid, goal: Goal, held: Sequence[Contest]) -> Iterator[Finding]:
    won, drawn, alone = defaultdict(list), defaultdict(list), defaultdict(list)
    for contest in held:
        if contest.decided:
            won[contest.winner].append(contest)
        elif contest.close:
            drawn[_tied(goal, contest)].append(contest)
        elif contest.standings:
            alone[contest.standings[0].protocol, bool(contest.barred)].append(contest)
    yield from (_lead(study, goal, each) for each in sorted(won.values(), key=len, reverse=True))
    draws = sorted(drawn.values(), key=len, reverse=True)
    yield from (_draw(study, goal, each) for each in draws[:_MOST_OF_A_KIND])
    if rest := sum(map(len, draws[_MOST_OF_A_KIND:])):
        yield Finding(f"There is no clear winner at {counted(rest, 'more point')}.")
    yield from (_unopposed(study, goal, each) for each in alone.values())
    if void := [contest.point for contest in held if not contest.standings]:
        yield Finding(f"No protocol finishes every run{_at(study, void)}, so none wins.")


def _change(study: Grid, change: Crossover) -> Finding:
    axis = change.dimension
    before, after = study.levels(change.before.point), study.levels(change.after.point)
    rest = phrase({other: level for other, level in before.items() if other is not axis})
    claim = (
        f"The lead passes from {change.before.winner} to {change.after.winner} between "
        f"{axis.phrase(before[axis])} and {axis.texts[after[axis]]}{f', at {rest}' if rest else ''}."
    )
    if change.position is None:
        return Finding(claim)
    return Finding(claim, f"By interpolation their means meet near {axis.roughly(change.position)}.")


def _equal_bytes(study: Grid, goal: Goal) -> Iterator[Finding]:
    pairs = defaultdict(list)
    for match in budgets.matches(study, goal):
        pairs[match.protocols].append(match)
    for pair, played in list(pairs.items())[:_MOST_OF_A_KIND]:
        wins = {label: [match for match in played if match.winner == label] for label in pair}
        decided = [match for match in played if match.winner]
        if not decided:
            yield Finding(f"At equal bytes the data cannot tell {listed(pair)} apart.")
            continue
        ahead, behind = sorted(pair, key=lambda label: -len(wins[label]))
        tally = (
            f"{ahead} is ahead of {behind} in {len(wins[ahead]):,} of {counted(len(played), 'comparison')}"
        )
        tally += f", and behind in {len(wins[behind]):,}" if wins[behind] else ""
        widest = max(decided, key=lambda match: abs(match.difference.mean))
        gap = goal.score.text(widest.difference._replace(mean=abs(widest.difference.mean)))
        loser = pair[widest.winner == pair[0]]
        yield Finding(
            f"At equal bytes, {tally}.",
            f"For {goal.cost.text(widest.budget)}{_at(study, [widest.point])}, "
            f"{widest.winner} is {gap} below {loser} in {goal.score.name}.",
        )


def _references(study: Grid, goal: Goal) -> Iterator[Finding]:
    for label in study.references:
        cells = study.having(
            goal.score.column, study.best(cell for cell in study.cells if cell.protocol == label)
        )
        if cells and label in goal.protocols:
            score = _span([study.estimate(cell, goal.score.column).mean for cell in cells], goal.score.text)
            yield Finding(
                f"{label} is a reference, and is not ranked.",
                f"It sees all data at once for free, and has a {goal.score.name} of {score}.",
            )


def findings(study: Grid) -> list[Finding]:
    """From the most to the least important."""
    found: list[Finding] = []
    for goal in study.goals:
        held = contests(study, goal)
        changes = list(crossovers(study, goal, held))
        found += _verdicts(study, goal, held)
        found += (_change(study, change) for change in changes[:_MOST_OF_A_KIND])
        if len(changes) > _MOST_OF_A_KIND:
            found.append(
                Finding(f"The lead changes in {counted(len(changes) - _MOST_OF_A_KIND, 'more place')}.")
            )
        found += _equal_bytes(study, goal)
        found += (Finding(*each) for each in effects.sentences(study, goal))
        found += _references(study, goal)
    return found or [Finding("No run gave a result.")]


def headlines(results: Source) -> list[str]:
    """The findings, and then the warnings, as plain sentences."""
    study = as_grid(results)
    return [*map(str, findings(study)), *(f"Warning: {text}" for text in cautions(study))]

"""Findings about causes: what a swept condition does, what regret is made of, and who bears it.

Each is a claim and its evidence.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from netsim.report.analysis.breakdowns import by_group, explained
from netsim.report.analysis.grid import Cell, Goal, Grid, phrase
from netsim.report.analysis.measures import ACTIVITIES, CAUSES, Measure, describe, listed, number, percent
from netsim.report.analysis.ranking import difference
from netsim.report.analysis.statistics import Estimate, paired, proportion
from netsim.report.analysis.sweep import Dimension

Sentence = tuple[str, str]


def _shift(study: Grid, measure: Measure, first: Cell, last: Cell) -> tuple[Estimate, str]:
    change = difference(study, measure.column, last, first)
    start, end = (measure.text(study.estimate(cell, measure.column).mean) for cell in (first, last))
    sign = "+" if change.mean > 0 else ""
    return change, f"{first.protocol} from {start} to {end} ({sign}{measure.text(change)})"


def _trend(study: Grid, goal: Goal, axis: Dimension, measure: Measure) -> Iterator[Sentence]:
    """The change between the ends of a numeric condition, or the largest clear one in a categorical one."""
    held = study.hold(None, [axis])
    cells = study.having(measure.column, study.best(study.select(held)))
    lines = {
        label: {cell.levels[axis]: cell for cell in cells if cell.protocol == label}
        for label in goal.protocols
    }
    lines = {label: line for label, line in lines.items() if len(line) > 1 and label not in study.references}
    if not lines:
        return

    # A pair that is picked from all pairs of levels must clear a higher bar.
    pairs = 1 if axis.positions else len(axis.texts) * (len(axis.texts) - 1) // 2

    def contrasts(line: dict[int, Cell]) -> Iterator[tuple[bool, float, int, int]]:
        means = {level: study.estimate(cell, measure.column).mean for level, cell in line.items()}
        rising = sorted(line, key=means.__getitem__)
        for low, high in [(min(line), max(line))] if axis.positions else itertools.combinations(rising, 2):
            clear = difference(study, measure.column, line[high], line[low]).p_value * pairs < 0.05
            yield bool(clear), abs(means[high] - means[low]), low, high

    *_, first, last = max(contrast for line in lines.values() for contrast in contrasts(line))
    moved, still = [], []
    for label, line in lines.items():
        if first in line and last in line:
            change, text = _shift(study, measure, line[first], line[last])
            if change.p_value * pairs < 0.05:
                moved.append((change.mean > 0, text))
            elif change.size > 1:
                still.append(label)
    ends = f"as {axis.name} goes from {axis.texts[first]} to {axis.texts[last]}"
    ends += f", at {phrase(held)}" if held else ""
    if moved:
        ways = {rises for rises, _ in moved}
        verb = "changes" if len(ways) > 1 else "rises" if True in ways else "falls"
        verb = verb[:-1] if measure.column == "samples" else verb
        rest = f" No change shows for {listed(still)}." if still else ""
        yield f"{measure.title} {verb} {ends}:", f"{listed(text for _, text in moved)}.{rest}"
    elif still:
        yield f"No change in {measure.name} shows {ends}.", ""


def _largest(study: Grid, cell: Cell, parts: tuple[str, ...]) -> tuple[str, float]:
    means = {part: study.estimate(cell, part).mean for part in parts}
    part, total = max(means, key=means.__getitem__), sum(means.values())
    return describe(part).name, means[part] / total if total else 0.0


def _causes(study: Grid, cells: list[Cell], at: str) -> Iterator[Sentence]:
    shares = defaultdict(list)
    for cell in explained(study, cells):
        cause, share = _largest(study, cell, CAUSES)
        shares[cause].append(f"{cell.protocol} ({percent(share)})")
    if shares:
        said = "; ".join(f"{cause} for {listed(each)}" for cause, each in shares.items())
        yield f"The largest cause of regret{at} is", f"{said}."


def _groups(study: Grid, cells: list[Cell], at: str) -> Iterator[Sentence]:
    table, measure = by_group(study, cells), describe("regret_per_request")
    said = []
    for cell in cells if len(table) else ():
        mine = table[table["cell"] == cell.number].pivot(
            index="replicate", columns="group", values=measure.column
        )
        means = mine.mean().dropna()
        if len(means) > 1 and means.min() > 0:
            worst, best = means.idxmax(), means.idxmin()
            if paired(mine[worst], mine[best]).p_value * len(means) * (len(means) - 1) / 2 < 0.05:
                ratio = number(means[worst] / means[best], 2 if means[worst] > 1.5 * means[best] else 3)
                said.append(f"under {cell.protocol}, {worst} has {ratio} times that of {best}")
    if said:
        yield f"Groups differ in {measure.name}{at}:", f"{'; '.join(said[:4])}."


def _answers(study: Grid, goal: Goal, cells: list[Cell], at: str) -> Iterator[Sentence]:
    timed = sorted(study.having("answer_s", cells), key=lambda cell: study.estimate(cell, "answer_s").mean)
    said = []
    for cell in timed:
        activity, share = _largest(study, cell, ACTIVITIES)
        time = describe("answer_s").text(study.estimate(cell, "answer_s"))
        said.append(f"{time} for {cell.protocol} ({percent(share)} {activity})")
    if said:
        yield f"The time to the answer{at} is", f"{listed(said)}."
    ratios = [
        f"{number(study.estimate(cell, 'samples').mean / bound, 2)} for {cell.protocol}"
        for cell in cells
        if (bound := study.estimate(cell, "lower_bound").mean) > 0
    ]
    if ratios:
        yield f"The ratio of samples to their lower bound{at} is", f"{listed(ratios)}."
    errors = study.matrix("error_rate")[
        [cell.number for cell in study.cells if cell.protocol in goal.protocols]
    ]
    wrong, answers = np.nansum(errors, axis=1).astype(int), np.isfinite(errors).sum(axis=1)
    if answers.any():
        highest = max(proportion(*pair)[1] for pair in zip(wrong, answers, strict=True) if pair[1])
        yield (
            f"{wrong.sum():,} of {answers.sum():,} answers {'is' if wrong.sum() == 1 else 'are'} wrong.",
            f"With this many replicates, that bounds each error rate by {percent(highest)}.",
        )


def sentences(study: Grid, goal: Goal) -> Iterator[Sentence]:
    identifies = goal.score.column == "samples"
    for axis in study.conditions[:3]:
        for measure in (goal.score, describe("answer_s")) if identifies else (goal.score,):
            yield from _trend(study, goal, axis, measure)
    held = study.hold(None)
    cells = study.best(study.select(held))
    cells = [
        cell for cell in cells if cell.protocol in goal.protocols and cell.protocol not in study.references
    ]
    at = f" at {phrase(held)}" if held else ""
    yield from _causes(study, cells, at)
    yield from _groups(study, cells, at)
    if identifies:
        yield from _answers(study, goal, cells, at)

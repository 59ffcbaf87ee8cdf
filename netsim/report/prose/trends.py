"""Findings on what a swept condition does to a measure. Each protocol keeps one setting throughout."""

from collections.abc import Iterator

from netsim.report.analysis.evidence import evidence
from netsim.report.analysis.grid import Cell, Goal, Grid
from netsim.report.analysis.measures import counted, listed, percent
from netsim.report.analysis.trends import Line, Step, Trend, staleness_measure, trends
from netsim.report.prose.finding import Finding, at_levels, doubt, joined

_SLIGHT = 0.01
"""A share by which categories may differ, clearly or not, with no word on which is highest."""


class _Writer:
    """The sentence on one trend."""

    def __init__(self, study: Grid, trend: Trend) -> None:
        self.study, self.axis, self.measure = study, trend.axis, trend.measure
        kept = study.one_setting(cell for line in trend.lines for cell in line.cells)
        self.lines = [line for line in trend.lines if line.cells[0] in kept]
        self.at = at_levels(trend.held) and f",{at_levels(trend.held)}"
        self.kind = "staleness" if trend.measure == staleness_measure(study) else "trend"

    def clear(self, line: Line) -> list[Step]:
        return [step for step in line.steps if evidence(self.study).clear(step.change, len(line.steps))]

    def mean(self, cell: Cell) -> float:
        return self.study.estimate(cell, self.measure.column).mean

    def value(self, cell: Cell) -> str:
        return self.measure.text(self.mean(cell)) + (" (unfinished)" if self.study.unfinished(cell) else "")

    def level(self, cell: Cell) -> str:
        """With the keys that move together, which may as well be the cause of a change."""
        return (self.axis.phrases if self.axis.linked else self.axis.texts)[cell.levels[self.axis]]

    def change(self, step: Step) -> str:
        return ("+" if step.change.mean > 0 else "") + self.measure.text(step.change) + self.basis(step)

    def basis(self, step: Step) -> str:
        """Why a change is not the difference of its ends, if they have different replicates."""
        column, ends = self.measure.column, (step.start, step.end)
        common = self.study.in_common(column, *ends)
        if all(self.study.estimate(end, column).size == common for end in ends):
            return ""
        return f" in the {counted(common, 'replicate')} that both have"

    def is_level(self, step: Step) -> bool:
        return not step.change.mean or self.value(step.start) == self.value(step.end)

    def levelled(self, step: Step) -> str:
        if self.value(step.start) == self.value(step.end):
            return f"{step.end.name} has {self.value(step.end)} at both."
        return f"{step.end.name} does not change{self.basis(step)}."

    def verb(self, singular: str) -> str:
        return singular.removesuffix("s") if self.measure.column == "samples" else singular

    def turn(self, line: Line) -> str:
        """A mean between the ends that lies well beyond both."""
        for word, pick in (("highest", max), ("lowest", min)):
            cell = pick(line.cells, key=self.mean)
            ends = (line.cells[0], line.cells[-1])
            if all(self.study.difference(self.measure.column, cell, end).excludes_zero for end in ends):
                return f"The mean of {cell.name} is {word} at {self.level(cell)}, with {self.value(cell)}."
        return ""

    def numeric(self) -> Iterator[Finding]:
        """A sentence for the lines that share their ends, which all do unless runs are missing."""
        for ends in dict.fromkeys(map(self._ends, self.lines)):
            lines = [line for line in self.lines if self._ends(line) == ends]
            goes = joined(["" if self.axis.linked else f"as {self.axis.name} goes", "from"])
            goes += f" {ends[0]} to {ends[1]}{self.at}"
            moved = [step for line in lines for step in self.clear(line)]
            still = [line.steps[0] for line in lines if not self.clear(line)]
            turns = joined(map(self.turn, lines))
            if not moved:
                between = f"{self.axis.phrase(lines[0].cells[0].levels[self.axis])} and {ends[1]}"
                claim = f"No clear change in {self.measure.name} shows between {between}{self.at}:"
                yield Finding(self.kind, claim, joined([f"{self._shifts(still)}.", turns]))
                continue
            ways = {step.change.mean > 0 for step in moved}
            verb = self.verb("changes" if len(ways) > 1 else "rises" if True in ways else "falls")
            unsure = [step for step in still if not self.is_level(step)]
            rest = [f"It may be chance that {self._shifts(unsure, 'goes')}."] if unsure else []
            rest += map(self.levelled, filter(self.is_level, still))
            said = joined([f"{self._shifts(moved)}.", *rest, turns])
            size = moved[0].change if len(moved) == 1 else None
            yield Finding(self.kind, f"{self.measure.title} {verb} {goes}:", said, size=size)

    def _ends(self, line: Line) -> tuple[str, str]:
        return self.level(line.cells[0]), self.level(line.cells[-1])

    def _shifts(self, steps: list[Step], verb: str = "") -> str:
        return listed(
            joined([step.start.name, verb])
            + f" from {self.value(step.start)} to {self.value(step.end)} ({self.change(step)})"
            for step in steps
        )

    def categorical(self) -> Iterator[Finding]:
        """Each protocol's lowest and highest category, and whether those or any others clearly differ."""
        steps = [step for line in self.lines for step in line.steps]
        if all(max(-step.change.low, step.change.high) < _SLIGHT * self.mean(step.start) for step in steps):
            claim = f"{self.measure.title} {self.verb('changes')} by under {percent(_SLIGHT)}"
            claim += f" with {self.axis.name}{self.at}:"
            values = listed(f"{self.value(line.cells[0])} for {line.cells[0].name}" for line in self.lines)
            yield Finding(self.kind, claim, f"about {values}.")
            return
        if any(map(self.clear, self.lines)):
            claim = f"{self.measure.title} {self.verb('depends')} on {self.axis.name}{self.at}:"
        else:
            claim = f"No clear change in {self.measure.name} shows with {self.axis.name}{self.at}:"
        yield Finding(self.kind, claim, joined(map(self._extremes, self.lines)))

    def _extremes(self, line: Line) -> str:
        def rise(step: Step) -> float:
            return self.mean(step.end) - self.mean(step.start)

        widest, clear = max(line.steps, key=rise), self.clear(line)
        low, high = widest.start, widest.end
        if not rise(widest):
            return f"{low.name} has {self.value(low)} with each."
        if not any(step.change.mean for step in line.steps):
            return f"{low.name} is the same with each, in the replicates that they share."
        said = (
            f"{low.name} has its lowest mean with {self.level(low)}, {self.value(low)}, "
            f"and its highest with {self.level(high)}, {self.value(high)} ({self.change(widest)}"
        )
        if widest in clear:
            return f"{said})."
        if not clear:
            return f"{said}, {doubt(widest.change)})."
        sure = max(clear, key=rise)
        return (
            f"{said}, {doubt(widest.change)}); {self.level(sure.end)} is clearly above "
            f"{self.level(sure.start)} ({self.change(sure)})."
        )


def _sentences(study: Grid, goal: Goal, kind: str) -> Iterator[Finding]:
    for trend in trends(study, goal):
        if (writer := _Writer(study, trend)).kind == kind:
            yield from writer.numeric() if trend.axis.positions else writer.categorical()


def score_trends(study: Grid, goal: Goal) -> Iterator[Finding]:
    """What each condition does to the score, and to the time to an answer."""
    return _sentences(study, goal, "trend")


def staleness_trends(study: Grid, goal: Goal) -> Iterator[Finding]:
    """What each condition does to staleness."""
    return _sentences(study, goal, "staleness")

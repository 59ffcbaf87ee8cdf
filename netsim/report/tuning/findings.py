"""What a search for the best settings found, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from netsim.core.units import format_seconds
from netsim.report.analysis.measures import Measure, counted, describe, number, percent
from netsim.report.analysis.statistics import Estimate, estimate, paired, proportion


@dataclass(frozen=True)
class Tuning:
    name: str
    description: str
    runs: pd.DataFrame
    """Of every stage. `setting` numbers the settings, and `values` gives them in words."""
    budget: float
    """In bytes a second of the log's own time."""
    period: tuple[float, str]
    """The seconds and name of the unit of time that the budget was given in."""
    binds: str
    score: str
    """The column that ranks."""
    chosen: int | None
    """The recommendation, or else the cheapest setting. None if every setting stalled or failed."""
    fits: bool
    references: frozenset[str]
    searched: Mapping[str, str]
    """For each protocol, its keys and their ranges."""
    speedup: float
    scenario: str
    readings: Sequence[str] = ()
    """What was understood of each file."""
    doubts: Sequence[str] = ()
    """Warnings about the files."""

    @cached_property
    def checked(self) -> dict[int, pd.DataFrame]:
        """The runs of each setting that was measured after the choice was made; the chosen one first."""
        groups = dict(list(self.runs[self.runs["stage"] == "check"].groupby("setting")))

        def place(one: int) -> tuple[bool, bool, float]:
            runs = groups[one]
            return one != self.chosen, runs["protocol"].iloc[0] in self.references, runs[self.score].mean()

        return {one: groups[one] for one in sorted(groups, key=place)}

    @property
    def regret(self) -> Measure:
        return describe(self.score)

    @property
    def traffic(self) -> Measure:
        who = "heaviest client" if self.binds == "client" else "server"
        period = {"s": "second", "min": "minute", "h": "hour"}.get(self.period[1], self.period[1])
        return Measure("bytes_per_s", f"{who}'s traffic per {period}", "B")

    def rate(self, bytes_per_s: float) -> str:
        return f"{self.traffic.text(bytes_per_s * self.period[0])}/{self.period[1]}"

    def over(self, runs: pd.DataFrame) -> int:
        return int((runs["bytes_per_s"] > self.budget).sum())

    def behind(self, runs: pd.DataFrame) -> Estimate:
        """How much more regret these checked runs have than the chosen setting's."""
        chosen = next(iter(self.checked.values()))
        return paired(runs[self.score].to_numpy(), chosen[self.score].to_numpy())


def title(runs: pd.DataFrame) -> str:
    first = runs.iloc[0]
    return f"{first['protocol']} " + (f"with {first['values']}" if first["values"] else "as written")


def _verdict(tuning: Tuning, runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    count, over, budget = len(runs), tuning.over(runs), tuning.rate(tuning.budget)
    regret = (
        f"On {count:,} replicates that had no part in the choice, "
        f"its {tuning.regret.name} is {tuning.regret.text(estimate(runs[tuning.score]))}."
    )
    spent = (
        f"The {'heaviest client' if tuning.binds == 'client' else 'server'} moves "
        f"{tuning.rate(runs['bytes_per_s'].mean())} on average, "
        f"and {tuning.rate(runs['bytes_per_s'].max())} at most."
    )
    if not tuning.fits:
        yield f"Nothing that was tried keeps to {budget}.", "Raise the budget, or widen the ranges."
        yield f"The cheapest setting found is {title(runs)}.", f"{spent} {regret}"
        return
    yield f"Deploy {title(runs)}.", regret
    low, high = proportion(over, count)
    claim = f"It went over {budget} in {over:,} of them." if over else f"It kept to {budget} in all of them."
    chance = f"between {percent(low)} and {percent(high)}" if over else f"below {percent(high)}"
    yield claim, f"{spent} The chance that a run goes over is {chance}."


def _comparison(tuning: Tuning, runs: pd.DataFrame) -> tuple[str, str]:
    name, lead, noun = title(runs), tuning.behind(runs), tuning.regret.name
    difference = tuning.regret.text(lead._replace(mean=abs(lead.mean)))
    if not lead.excludes_zero:
        claim = f"The data cannot tell it from {name}."
    else:
        claim = f"It {'beats' if lead.mean > 0 else 'trails'} {name}."
    evidence = f"That has {difference} {'less' if lead.mean < 0 else 'more'} {noun}"
    if runs["protocol"].iloc[0] in tuning.references:
        return claim, f"{evidence}, with all data at once and for free, so it cannot be deployed."
    over = (
        f", over the budget in {tuning.over(runs):,} of {len(runs):,} replicates" if tuning.over(runs) else ""
    )
    return claim, f"{evidence}, at {tuning.rate(runs['bytes_per_s'].mean())}{over}."


def findings(tuning: Tuning) -> list[tuple[str, str]]:
    """Each is a claim and its evidence."""
    if tuning.chosen is None:
        return [("No setting can be recommended.", "Every one that was tried stalled or failed.")]
    chosen, *others = tuning.checked.values()
    found = list(_verdict(tuning, chosen))
    if tuning.fits:
        found += [_comparison(tuning, runs) for runs in others if math.isfinite(tuning.behind(runs).mean)]
    return found


def cautions(tuning: Tuning) -> Iterator[str]:
    runs = tuning.runs
    for status in ("failed", "stalled"):
        for label, own in runs[runs["status"] == status].groupby("protocol", sort=False):
            yield (
                f"{counted(len(own), 'run')} of {label} {status}, for example: {own['reason'].iloc[0]}. "
                "Such a setting is not chosen."
            )
    if tuning.chosen is None:
        return
    chosen = tuning.checked[tuning.chosen]
    if unsound := int((chosen["status"] != "ok").sum()):
        yield f"Once chosen, the setting stalled or failed in {unsound:,} of {len(chosen):,} replicates."
    if chosen["regret_offered"].mean() >= 0.95 * chosen["random_regret"].mean():
        yield "The setting is no better than random play. Give `confidence_scale` or `beta` a range."
    if chosen["bytes_per_s"].max() == 0:
        yield "The setting never communicates: no sharing that was tried both fits and helps."
    if chosen["unserved_share"].mean() > 0:
        yield f"The setting leaves {percent(chosen['unserved_share'].mean())} of requests unserved."
    span = chosen["log_span_s"].mean()
    if span < tuning.period[0] / 2 and chosen["bytes_per_s"].any():
        yield (
            f"A run covers {format_seconds(span)}, so the budget allows "
            f"{tuning.traffic.text(tuning.budget * span)} in it. Traffic is heaviest while learning starts, "
            "so over a longer time the rate may be lower."
        )
    if tuning.speedup != 1:
        yield (
            f"The log is replayed with `speedup` {number(tuning.speedup)}. The budget is in the log's own "
            "time, but latency weighs that many times more, and a tuned time must be multiplied by it."
        )

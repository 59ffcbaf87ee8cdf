"""Which figures a report has, section by section."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from netsim.report import figures
from netsim.report.analysis.grid import Grid, Levels
from netsim.report.analysis.measures import describe
from netsim.report.output.saving import FigureJob

_MOST_PROTOCOLS = 4
"""That get a figure each, where a figure shows only one."""
_MOST_KEYS = 4
_BANDS = "Means, with 95% intervals."


class _Plan:
    def __init__(self, study: Grid) -> None:
        self.study, self.section = study, ""
        self.jobs: dict[str, list[FigureJob]] = defaultdict(list)
        self.ranked = [label for label in study.protocols if label not in study.references]

    def add(self, name: str, title: str, caption: str, draw: Callable[..., object], **choices: Any) -> None:
        name = " ".join([name, *choices.get("at", {}).values()])
        self.jobs[self.section].append(FigureJob(name, title, caption, partial(draw, self.study, **choices)))

    def places(self, *ends: Levels) -> Iterator[dict[str, str]]:
        for levels in {tuple(levels.items()): levels for levels in ends}.values():
            yield {axis.keys[0]: axis.texts[level] for axis, level in levels.items()}

    def ends(self) -> Iterator[dict[str, str]]:
        """The first and the last point of the sweep."""
        return self.places(*(self.study.levels(self.study.points[end]) for end in (0, -1)))

    def swept(self, column: str, own_keys: bool = False, both_ends: bool = False) -> None:
        """A measure against each swept key, or by protocol if nothing is swept."""
        study, measure = self.study, describe(column)
        if not study.occurs(column):
            return
        axes = [axis for axis in study.dimensions if len(axis.texts) > 1 and (own_keys or not axis.protocols)]
        if not any(axis in axes for axis in study.conditions):
            caption = "Small dots are replicates, and whiskers the 95% interval of their mean."
            self.add(
                measure.name, f"{measure.title} by protocol", caption, figures.by_protocol, measure=column
            )
        longest = max((len(axis.texts) for axis in study.conditions), default=0)
        if both_ends and len(study.conditions) == 2 and longest > 2:
            # The two figures of the other condition already show both of its values.
            axes = [axis for axis in axes if axis.protocols or len(axis.texts) > 2]
        for axis in axes[:_MOST_KEYS]:
            title = f"{measure.title} against {axis.name}"
            title += f" of {', '.join(sorted(axis.protocols))}" if axis.protocols else ""
            ends = (0, -1) if both_ends and not axis.protocols else (-1,)
            held = (
                {a: n for a, n in study.levels(study.points[end]).items() if a is not axis} for end in ends
            )
            for at in self.places(*held):
                self.add(title, title, _BANDS, figures.against, measure=column, key=axis.keys[0], at=at)

    def each_protocol(
        self, name: str, title: str, caption: str, draw: Callable[..., object], **choices: Any
    ) -> None:
        for label in self.ranked[:_MOST_PROTOCOLS]:
            self.add(f"{name} {label}", f"{title}: {label}", caption, draw, protocol=label, **choices)

    def ranking(self) -> None:
        study = self.study
        self.section = "Ranking"
        for goal in study.goals:
            self.swept(goal.score.column, own_keys=True, both_ends=True)
        score = study.goals[0].score
        caption = "Paired by replicate, with 95% intervals. Right of the line is worse than the baseline."
        self.add("differences", f"Differences in {score.name}", caption, figures.differences)
        self.add("winners", "The winner at each point", f"By {score.name}.", figures.winners)
        self.each_protocol(
            "heat map",
            f"{score.title} over two keys",
            "Means; one colour scale for all protocols.",
            figures.heat_map,
        )
        caption = f"{_BANDS} Lower left is better."
        tuned = len(study.conditions) < len(study.dimensions)
        caption += " A line joins the settings that no cheaper one beats." if tuned else ""
        for at in self.ends() if tuned else [{}]:
            self.add("frontier", f"{score.title} against traffic", caption, figures.frontier, at=at)

    def identification(self) -> None:
        study = self.study
        if not study.identifying:
            return
        self.section = "Identification"
        caption = (
            "The bound is the fewest samples that any algorithm needs, on average, to be right as often."
        )
        self.add(
            "samples against bound", "Samples against the lower bound", caption, figures.samples_against_bound
        )
        caption = f"An agent idles while another samples, and waits while none does. {_BANDS}"
        self.add("time split", "Where the time goes", caption, figures.time_to_answer)
        self.swept("answer_s")
        self.swept("rounds")
        self.add("error rate", "Wrong answers", "Lines are exact 95% intervals.", figures.error_rate)
        self.each_protocol(
            "surviving arms",
            "Surviving arms",
            "After each phase of the first replicate.",
            figures.surviving_arms,
        )

    def regret(self) -> None:
        study = self.study
        self.section = "Regret"
        steady = study.goals[-1].score.column == "steady_regret_per_s"
        for at in self.ends():
            title = "Regret per second over time" if steady else "Regret over time"
            self.add(title, title, _BANDS, figures.over_time, rate=steady, at=at)
        caption = (
            "Each part is what one step adds: a central learner, then the protocol on an ideal network, "
            "then delay, then dropout. A part left of zero lowered regret."
        )
        self.add("causes", "Why: the causes of regret", caption, figures.regret_causes)
        self.swept("unserved_share")
        self.swept("wait_mean_s")

    def traffic(self) -> None:
        study = self.study
        self.section = "Traffic"
        if study.conditions:
            self.swept(study.goals[-1].cost.column)
        self.add("traffic over time", "Traffic over time", _BANDS, figures.over_time, measure="bytes_total")
        caption = "Means, with headers, acknowledgements and resends. ↑ is to the server, ↓ from it."
        self.add("traffic by kind", "Traffic by kind of message", caption, figures.bytes_by_kind)

    def staleness(self) -> None:
        study = self.study
        self.section = "Staleness"
        for column in filter(study.occurs, ("information_gap_mean", "age_mean_s")):
            if study.conditions:
                self.swept(column)
            title = f"{describe(column).title} over time"
            self.add(title, title, f"In windows of the run. {_BANDS}", figures.over_time, measure=column)
        for column in ("information_gap", "age_s"):
            title = f"Distribution of the {describe(column).name}"
            self.add(
                title,
                title,
                "Replicates are pooled.",
                figures.staleness_distribution,
                measure=column,
            )
        caption = "Within each stage of the run, decisions are put in six bins of equal size by their gap."
        self.each_protocol(
            "regret against staleness", "Regret against staleness", caption, figures.regret_against_staleness
        )

    def clients(self) -> None:
        self.section = "Clients"
        for column in ("regret_per_request", "client_bytes", "age_mean_s"):
            title = f"{describe(column).title} by group"
            self.add(title, title, _BANDS, figures.by_group, measure=column)
        for column, name in (("regret_per_request", "regret"), ("bytes_total", "traffic")):
            title = f"Spread of {name} over clients"
            self.add(
                title,
                title,
                "A steep curve means that clients fare alike.",
                figures.client_spread,
                measure=column,
            )

    def network(self) -> None:
        self.section = "Rounds and network"
        self.add(
            "round lengths",
            "Length of rounds",
            "The median, the quartiles (bar), and the 5th to 95th percentile (line).",
            figures.round_lengths,
        )
        self.add("round endings", "What closed the rounds", "Means over replicates.", figures.round_endings)
        caption = "The start of the first replicate. A line runs from a message's creation to its delivery."
        self.each_protocol("timeline", "Messages and outages", caption, figures.timeline)
        for at in (
            self.ends()
            if any("topology" in key for axis in self.study.conditions for key in axis.keys)
            else [{}]
        ):
            self.add(
                "topology", "Topology", "A node's area is its number of clients.", figures.topology, at=at
            )


def figure_jobs(study: Grid) -> dict[str, list[FigureJob]]:
    """The report's figures, by the title of their section. Nothing is drawn yet."""
    plan = _Plan(study)
    plan.ranking()
    plan.identification()
    plan.regret()
    plan.traffic()
    plan.staleness()
    plan.clients()
    plan.network()
    return dict(plan.jobs)

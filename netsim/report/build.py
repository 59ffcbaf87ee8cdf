"""The report of a study: which figures and tables it has, and in what order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from netsim.report import figures
from netsim.report.analysis.grid import Grid, Levels
from netsim.report.analysis.measures import counted, describe
from netsim.report.output import tables
from netsim.report.output.page import Page
from netsim.report.prose.cautions import cautions
from netsim.report.prose.findings import findings
from netsim.report.prose.notes import NOTES
from netsim.results.results import Results

_MOST_PROTOCOLS = 4
"""That get a figure each, where a figure shows only one."""
_MOST_KEYS = 4
_BANDS = "Means, with 95% intervals."


class _Report:
    def __init__(self, study: Grid, page: Page) -> None:
        self.study, self.page = study, page
        self.ranked = [label for label in study.protocols if label not in study.references]

    def add(self, name: str, title: str, caption: str, draw: Callable[..., object], **choices: Any) -> None:
        with suppress(figures.NotApplicable):
            name = " ".join([name, *choices.get("at", {}).values()])
            self.page.figure(name, title, caption, lambda ax: draw(self.study, ax, **choices))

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
        shown = self.page.sections[-1].pictures
        limit = len(shown) + _MOST_PROTOCOLS
        for label in self.ranked:
            if len(shown) < limit:
                self.add(f"{name} {label}", f"{title}: {label}", caption, draw, protocol=label, **choices)

    def ranking(self) -> None:
        study, page = self.study, self.page
        page.section("Ranking")
        for goal in study.goals:
            self.swept(goal.score.column, own_keys=True, both_ends=True)
            page.table(tables.ranking(study, goal))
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
        page.table(tables.equal_bytes(study, study.goals[0]))

    def identification(self) -> None:
        study, page = self.study, self.page
        if not study.identifying:
            return
        page.section("Identification")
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
        page.table(tables.answers(study))
        page.table(tables.answer_times(study))

    def regret(self) -> None:
        study, page = self.study, self.page
        page.section("Regret")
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
        page.table(tables.totals(study))
        page.table(tables.causes(study))

    def traffic(self) -> None:
        study, page = self.study, self.page
        page.section("Traffic")
        if study.conditions:
            self.swept(study.goals[-1].cost.column)
        self.add("traffic over time", "Traffic over time", _BANDS, figures.over_time, measure="bytes_total")
        caption = "Means, with headers, acknowledgements and resends. ↑ is to the server, ↓ from it."
        self.add("traffic by kind", "Traffic by kind of message", caption, figures.bytes_by_kind)
        page.table(tables.traffic(study))

    def staleness(self) -> None:
        study, page = self.study, self.page
        page.section(
            "Staleness",
            "In a fixed world only the information gap tracks regret: age grows as learning settles.",
        )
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
        page.table(tables.staleness(study))

    def clients(self) -> None:
        self.page.section("Clients")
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
        self.page.table(tables.groups(self.study))

    def network(self) -> None:
        page = self.page
        page.section("Rounds and network")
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
        page.section("Stalled and failed runs")
        page.table(tables.troubles(self.study))


def _facts(study: Grid) -> list[str]:
    facts = [counted(len(study.runs), "run"), counted(study.replicates, "replicate")]
    facts += [f"{axis.name}: {counted(len(axis.texts), 'value')}" for axis in study.conditions]
    kinds = study.results.protocols
    return facts + [
        f"{label} = {kinds[label]}" if kinds.get(label) not in (None, "", label) else label
        for label in study.protocols
    ]


def write_report(results: Results | Sequence[Results], folder: Path) -> Path:
    """Write `report.html`, `figures/` and `tables/` in the folder. Several results are compared."""
    study = Grid(results)
    page = Page(
        Path(folder), study.results.name, study.results.manifest.get("description") or "", _facts(study)
    )
    page.findings, page.warnings, page.notes = findings(study), cautions(study), NOTES
    for number, source in enumerate(study.sources, 1):
        if source.scenario:
            page.listings["Scenario" if len(study.sources) == 1 else f"Scenario {number}: {source.name}"] = (
                source.scenario
            )
    report = _Report(study, page)
    report.ranking()
    report.identification()
    report.regret()
    report.traffic()
    report.staleness()
    report.clients()
    report.network()
    return page.write()

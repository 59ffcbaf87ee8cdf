"""The report of a study: its sentences, and its sections with their tables and figures."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from netsim.report.analysis.grid import Grid
from netsim.report.analysis.measures import counted
from netsim.report.analysis.merge import folder_names
from netsim.report.output import tables
from netsim.report.output.drawing import Drawing
from netsim.report.output.export import Table
from netsim.report.output.page import Page
from netsim.report.prose.findings import WARNING, as_json, sentences
from netsim.report.prose.notes import NOTES
from netsim.results.results import Results

Figures = Callable[[Grid], Iterator[tuple[str, Drawing | None]]]
"""Gives a study's figures in their order, each with its section's title."""

_INTROS = {
    "Staleness": "The information gap follows regret best, but does not rank protocols. "
    "Age grows as learning settles."
}


def _sections(study: Grid) -> dict[str, list[Table]]:
    """Each section's tables, in the order of the page. `figure_jobs` uses the same titles."""
    rankings = [tables.ranking(study, goal) for goal in study.goals]
    return {
        "Regret, traffic and staleness": [tables.summary(study)],
        "Ranking": [*rankings, tables.equal_bytes(study, study.goals[0])],
        "Identification": [tables.answers(study), tables.answer_times(study)] if study.identifying else [],
        "Regret": [tables.click_rates(study), tables.totals(study), tables.causes(study)],
        "Traffic": [tables.traffic(study), tables.tails(study)],
        "Staleness": [tables.staleness(study), tables.staleness_causes(study)],
        "Clients": [tables.groups(study)],
        "Rounds and network": [],
        "Stalled and failed runs": [tables.troubles(study)],
    }


def _facts(study: Grid) -> list[str]:
    fewest = int(study.runs.groupby("cell").size().min())
    replicates = f"{fewest:,} to " * (fewest < study.replicates) + counted(study.replicates, "replicate")
    facts = [counted(len(study.runs), "run"), replicates]
    facts += [f"{axis.name}: {counted(len(axis.texts), 'value')}" for axis in study.conditions]
    kinds = study.results.protocols
    return facts + [
        f"{label} = {kinds[label]}" if kinds.get(label) not in (None, "", label) else label
        for label in study.protocols
    ]


def figures_of(study: Grid) -> Iterator[tuple[str, Drawing | None]]:
    """Draw the figures here, one after another."""
    from netsim.report.contents import figure_jobs  # Matplotlib is slow to import, and workers may draw
    from netsim.report.output.saving import render

    return ((title, render(job)) for title, jobs in figure_jobs(study).items() for job in jobs)


def write_report(results: Results | Sequence[Results], folder: Path, figures: Figures = figures_of) -> Path:
    """Write `report.html`, `findings.json`, `figures/` and `tables/`. Several results are compared."""
    study = Grid(results)
    page = Page(
        Path(folder), study.results.name, study.results.manifest.get("description") or "", _facts(study)
    )
    said = sentences(study)
    page.findings = [(each.claim, each.evidence) for each in said if each.kind != WARNING]
    page.warnings, page.notes = [each.claim for each in said if each.kind == WARNING], NOTES
    page.readings = [
        f"{name}: {line}" if len(study.sources) > 1 else line
        for name, source in zip(folder_names(study.sources), study.sources, strict=True)
        for line in source.manifest.get("readings", ())
    ]
    page.file("findings.json", as_json(said))
    for number, source in enumerate(study.sources, 1):
        if source.scenario:
            page.listings["Scenario" if len(study.sources) == 1 else f"Scenario {number}: {source.name}"] = (
                source.scenario
            )
    sections = _sections(study)
    drawn = list(figures(study))  # last, since workers may have been drawing meanwhile
    for title, section_tables in sections.items():
        page.section(title, _INTROS.get(title, ""))
        for drawing in (drawing for section, drawing in drawn if section == title):
            page.picture(drawing)
        for table in section_tables:
            page.table(table)
    return page.write()

"""The report of `netsim tune`: the recommendation, and the frontier that the search found."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from netsim.report.analysis.measures import Measure, counted
from netsim.report.analysis.statistics import estimate
from netsim.report.figures import style
from netsim.report.figures.marks import dots
from netsim.report.output.export import Table
from netsim.report.output.page import Page
from netsim.report.output.saving import FigureJob
from netsim.report.tuning.findings import Tuning, cautions, findings

_NOTES = {
    "Budget": "Bytes up and down, with headers and resends, over the time until the last request. "
    "A setting fits if it keeps to the budget in every replicate.",
    "Search": "Each protocol's threshold is bisected to the edge of the budget; Optuna's Parzen estimator "
    "moves all its keys. Every trial meets the same requests, so the best is flattered by luck.",
    "Final": "Each protocol's best trials run on fresh replicates. Of those that fit, the one with the "
    "least regret is chosen.",
    "Check": "The choice and its rivals run on further fresh replicates. The findings rest on these alone. "
    "Intervals are 95%, and differences are paired by replicate.",
}


def _looks(tuning: Tuning) -> dict[str, style.Look]:
    return style.looks(list(tuning.searched), list(tuning.references))


def _settings(tuning: Tuning, stage: str) -> pd.DataFrame:
    """A row for each setting of the stage whose runs all ended well: mean regret, and highest traffic."""
    groups = tuning.runs[tuning.runs["stage"] == stage].groupby("setting")
    table = groups.agg(
        protocol=("protocol", "first"), regret=(tuning.score, "mean"), peak=("bytes_per_s", "max")
    )
    return table[groups["status"].agg(lambda statuses: (statuses == "ok").all())].astype({"peak": float})


def frontier(tuning: Tuning, ax: Axes) -> None:
    trials, entries = _settings(tuning, "search"), dict[str, Any]()
    trials["bytes"] = trials["peak"] * tuning.period[0]
    budget = tuning.budget * tuning.period[0]
    for label, look in _looks(tuning).items():
        own = trials[trials["protocol"] == label].sort_values(["bytes", "regret"])
        if own.empty:
            continue
        if label in tuning.references or (len(own) == 1 and not own["bytes"].any()):
            entries[label] = ax.axhline(
                own["regret"].mean(), color=look.colour, linestyle=look.dashes, linewidth=1
            )
            continue
        front = own[own["regret"] < own["regret"].cummin().shift(fill_value=np.inf)]
        ax.plot(own["bytes"], own["regret"], look.marker, color=look.colour, alpha=0.3, markersize=3.5, mew=0)
        ax.plot(front["bytes"], front["regret"], color=look.colour, marker=look.marker, markersize=3.5)
        entries[label] = look.handle()
    entries["budget"] = ax.axvline(budget, color=style.INK, linestyle=":", linewidth=1.2)
    if tuning.chosen in trials.index:
        place = trials.loc[tuning.chosen, ["bytes", "regret"]]
        ring = ax.plot(*place, "o", markersize=11, markerfacecolor="none", color=style.INK, zorder=4)
        entries["recommended" if tuning.fits else "cheapest"] = ring[0]
    style.scale_axis(ax, "x", tuning.traffic, [*trials["bytes"], budget])
    style.scale_axis(ax, "y", tuning.regret, trials["regret"])
    style.legend(ax, entries)


def _checked(tuning: Tuning, ax: Axes, measure: Measure, factor: float = 1) -> None:
    looks, names, shown = _looks(tuning), [], []
    with style.canvas(ax, 2 * len(tuning.checked)):
        for row, (setting, runs) in enumerate(tuning.checked.items()):
            label, values = runs["protocol"].iloc[0], runs[measure.column].to_numpy() * factor
            ax.plot(
                values,
                row + np.linspace(-0.2, 0.2, len(values)),
                ".",
                color=looks[label].colour,
                alpha=0.35,
                mew=0,
            )
            dots(ax, looks[label], [row], [mean := estimate(values)], upright=False)
            role = "tuned" if runs["values"].iloc[0] else "as written"
            names.append(f"{label}, {'chosen' if setting == tuning.chosen else role}")
            shown += [*values, *([mean.high] if mean.half > 0 else [])]
    style.name_rows(ax, names)
    entries: dict[str, Any] = {
        "a replicate": Line2D([], [], color=style.GREY, marker=".", linestyle="", mew=0)
    }
    if measure == tuning.traffic:
        shown.append(tuning.budget * factor)
        entries["budget"] = ax.axvline(shown[-1], color=style.INK, linestyle=":", linewidth=1.2)
    style.scale_axis(ax, "x", measure, shown)
    style.legend(ax, entries)


def _table(tuning: Tuning, stage: str, title: str, caption: str) -> Table:
    texts, numbers = [], []
    groups = [runs for _, runs in tuning.runs[tuning.runs["stage"] == stage].groupby("setting")]
    for runs in sorted(groups, key=lambda runs: np.nan_to_num(runs[tuning.score].mean(), nan=np.inf)):
        first, regret, traffic = runs.iloc[0], estimate(runs[tuning.score]), runs["bytes_per_s"]
        troubles = [
            f"{count} {status}" for status, count in runs["status"].value_counts().items() if status != "ok"
        ]
        remarks = ["chosen"] * int(first["setting"] == tuning.chosen) + troubles
        remarks += ["reference"] * (first["protocol"] in tuning.references)
        texts.append(
            {
                "Protocol": first["protocol"],
                "Setting": first["values"] or "as written",
                tuning.regret.title: tuning.regret.text(regret),
                "Mean traffic": tuning.rate(traffic.mean()),
                "Highest traffic": tuning.rate(traffic.max()),
                "Over budget": f"{tuning.over(runs):,} of {len(runs):,}",
                "Note": ", ".join(remarks),
            }
        )
        numbers.append(
            first[["setting", "protocol", "values"]].to_dict()
            | {
                tuning.score: regret.mean,
                f"{tuning.score}_low": regret.low,
                f"{tuning.score}_high": regret.high,
            }
            | {"bytes_per_s": traffic.mean(), "bytes_per_s_max": traffic.max()}
            | {"over_budget": tuning.over(runs), "replicates": len(runs)}
        )
    numeric = frozenset([tuning.regret.title, "Mean traffic", "Highest traffic", "Over budget"])
    return Table(stage, title, caption, pd.DataFrame(texts), pd.DataFrame(numbers), numeric)


def write_tuning_report(tuning: Tuning, folder: Path, chosen: str) -> Path:
    """`chosen` is the scenario that runs the chosen setting alone."""
    bound = "each client" if tuning.binds == "client" else "the server"
    facts = [
        f"budget: {tuning.rate(tuning.budget)} for {bound}",
        counted(tuning.runs["setting"].nunique(), "setting"),
        counted(len(tuning.runs), "run"),
    ]
    page = Page(folder, f"{tuning.name}: tuning", tuning.description, facts)
    page.findings, page.warnings = findings(tuning), [*cautions(tuning), *tuning.doubts]
    page.readings = tuning.readings
    page.notes = [
        *_NOTES.items(),
        *((label, f"Searched: {keys}.") for label, keys in tuning.searched.items() if keys),
    ]
    page.section("Recommendation" if tuning.fits else "What was found")
    if tuning.chosen is not None:
        page.figure(
            FigureJob(
                "frontier",
                "The frontier",
                "Each mark is a trial of the search, at its costliest replicate. Lower left is better; "
                "a line joins the trials that no cheaper one beats. Level lines send nothing.",
                partial(frontier, tuning),
            )
        )
        caption = "Whiskers are 95% intervals of the mean."
        for name, measure, factor in (
            ("Regret", tuning.regret, 1),
            ("Traffic", tuning.traffic, tuning.period[0]),
        ):
            draw = partial(_checked, tuning, measure=measure, factor=factor)
            page.figure(FigureJob(name, f"{name} on fresh replicates", caption, draw))
        page.listings["The chosen setting, as a scenario"] = chosen
    page.table(_table(tuning, "check", "The check", "Replicates that had no part in the choice."))
    page.section("Search")
    page.table(_table(tuning, "final", "The finalists", "The replicates on which the choice was made."))
    page.table(_table(tuning, "search", "Every trial", "The least regret here is flattered by luck."))
    page.listings["Scenario"] = tuning.scenario
    return page.write()

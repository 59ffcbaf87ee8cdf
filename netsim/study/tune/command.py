"""From the command's arguments to its folder: search, choose, check and report."""

import hashlib
import importlib.util
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from netsim.core.errors import InputError, dotted, missing_extra, suggest
from netsim.core.printing import remark, say
from netsim.core.settings import Doubt
from netsim.core.units import SECOND, parse_data_rate, time_unit
from netsim.core.version import VERSION
from netsim.report.tuning.findings import Tuning, cautions, findings
from netsim.results.tables import write_csv
from netsim.results.written import Written
from netsim.scenario import yaml_text
from netsim.scenario.load import Study, load_study
from netsim.scenario.sources import Overrides, Source
from netsim.scenario.tree import Map, plain, where
from netsim.scenario.tuning import TuneSettings
from netsim.study import folder as folders
from netsim.study.interrupts import interruptible
from netsim.study.plan import slug
from netsim.study.progress import Tally
from netsim.study.progress_bar import progress_bar
from netsim.study.tune.bench import Bench, Setting, Stage
from netsim.study.tune.finals import Choice, choose
from netsim.study.tune.space import SearchSpace, spaces
from netsim.study.workers.local import this_machine

_MARKER = "tuning.json"
_CHOSEN = re.compile(r"(recommended|cheapest)(-\d+)?\.yaml")
_BINDS = ("client", "server")
_PERIODS = ("s", "min", "h", "day", "week")


class Budget(NamedTuple):
    bytes_per_s: float
    period: tuple[float, str]
    binds: str


def _budget(text: str, binds: str) -> Budget:
    if binds not in _BINDS:
        raise InputError(f"'{binds}' is not a choice. {suggest(binds, _BINDS)}", "--binds")
    try:
        rate = parse_data_rate(text)
    except InputError as error:
        raise InputError(error.cause.replace("10 Mbit/s", "1 MB/day"), "--budget") from None
    given = time_unit(text.partition("/")[2].replace(" ", "") or "s")
    name = next(name for name in _PERIODS if time_unit(name) >= given)
    return Budget(rate, (time_unit(name) / SECOND, name), binds)


def _searchable(study: Study) -> list[SearchSpace]:
    if study.swept:
        first = study.swept[0]
        cause = "`netsim tune` works on one situation. Add sweep=null, or fix each swept key, as in"
        place = where(study.tree, ("sweep",))
        raise InputError(f'{cause} "{first.text}={first.labels[0]}"', "sweep", place)
    found = spaces(study)
    if all(space.reference for space in found):
        raise InputError("none can be deployed: `sharing: central` is only a reference", "protocols")
    return found


def _identity(study: Study, settings: TuneSettings, budget: Budget) -> str:
    """Equal for two commands exactly when they make the same search."""
    protocols = [(point.protocol, study.key(point.settings)) for point in study.points]
    ranges = plain(study.tree["tune"].get("ranges")) if settings.ranges else None
    counts = [study.settings.replicates.min, settings.trials, settings.confirm]
    about = [VERSION, protocols, ranges, counts, budget.bytes_per_s, budget.binds]
    return hashlib.sha256(json.dumps(about).encode()).hexdigest()


def _conflict(identity: str, folder: Path) -> str | None:
    if not (folder / _MARKER).exists():
        return folders.occupied(folder, _MARKER)
    try:
        about = json.loads((folder / _MARKER).read_bytes())
        if about["identity"] != identity:
            return "it holds a search with another scenario, input file or budget"
        # The first release noted no versions, and none of its parts is used again.
        return folders.other_version(about["versions"]) if "versions" in about else None
    except (ValueError, LookupError, TypeError):
        return f"its {_MARKER} is not netsim's"


def _stages(searched: int, fresh: int) -> dict[Stage, range]:
    """The replicates of each stage. No two share one."""
    return {
        "search": range(searched),
        "final": range(searched, searched + fresh),
        "check": range(searched + fresh, searched + 2 * fresh),
    }


def _runs(settings: list[Setting], score: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"setting": number, "protocol": one.space.label, "values": one.text, "stage": stage}
        | {name: value for name, value in measurement._asdict().items() if name != "regret"}
        | {score: measurement.regret}
        for number, one in enumerate(settings)
        for stage, measurements in one.measurements.items()
        for measurement in measurements
    )


def _tuning(study: Study, budget: Budget, settings: list[Setting], choice: Choice) -> Tuning:
    steady = study.points[0].settings.warmup is not None
    score = "steady_regret_per_s" if steady else "regret_offered"
    own = dict.fromkeys(one.space for one in settings)
    played = (choice.setting or settings[0]).study.points[0].settings
    return Tuning(
        name=study.settings.name,
        description=study.settings.description or "",
        runs=_runs(settings, score),
        budget=budget.bytes_per_s,
        period=budget.period,
        binds=budget.binds,
        score=score,
        chosen=settings.index(choice.setting) if choice.setting else None,
        fits=choice.fits,
        references=frozenset(space.label for space in own if space.reference),
        searched={space.label: space.describe() for space in own},
        speedup=getattr(played.arrivals, "speedup", 1),
        scenario=yaml_text.dump(study.tree),
        readings=study.readings(),
        doubts=[text for text in study.warnings if isinstance(text, Doubt)],
    )


def _write(folder: Path, tuning: Tuning, choice: Choice, about: dict[str, Any]) -> list[str]:
    """Write the folder, and return the lines that say where things are."""
    from netsim.report.tuning.page import write_tuning_report

    lines, scenario, kind = [], "", "recommended" if choice.fits else "cheapest"
    written = Written(folder)
    for name in filter(_CHOSEN.fullmatch, written.hashes()):
        written.remove(name)
    if choice.setting:
        tree = Map(choice.setting.study.tree)
        tree["name"] = f"{tuning.name}-{kind}"
        heading = (
            f"# The {kind} setting for {tuning.rate(tuning.budget)} ({tuning.binds}), from netsim tune.\n"
        )
        scenario = heading + yaml_text.dump(tree)
        path = written.write(f"{kind}.yaml", scenario.encode())
        kept = "" if path.stem == kind else f" ({kind}.yaml may hold your changes, so it is left as it is)"
        lines.append(f"{kind.title()}: {path}{kept}")
        values = {dotted(knob.key): plain(value) for knob, value in choice.setting.values.items()}
        about = about | {
            kind: {"setting": tuning.chosen, "protocol": choice.setting.space.label, "values": values}
        }
    with written.replacing("trials.csv") as draft:
        write_csv(tuning.runs, draft)
    written.replace(_MARKER, json.dumps(about | {"runs": len(tuning.runs)}, indent=1) + "\n")
    return [*lines, f"Report: {write_tuning_report(tuning, folder, scenario)}"]


def _unused(study: Study, searched: list[SearchSpace], bench: Bench) -> Iterator[str]:
    """The study's warnings, but for keys that the search brought into play."""
    for text in study.warnings:
        if any(all(text in one.study.warnings for one in bench.settings(space)) for space in searched):
            yield text
    if study.settings.replicates.within:
        yield "`replicates.max` and `replicates.within` have no effect on a search: each trial has `min`."


def tune_command(
    scenario: Source, overrides: Overrides, rate: str, binds: str, out: Path | None, jobs: int | None
) -> int:
    """Search, write the folder, print the recommendation, and return the exit status."""
    budget, study = _budget(rate, binds), load_study(scenario, overrides)
    searched, settings = _searchable(study), study.settings.tune or TuneSettings()
    if not importlib.util.find_spec("optuna"):
        raise missing_extra("netsim tune", "tune")
    from netsim.study.tune.search import search

    identity = _identity(study, settings, budget)
    about = {"identity": identity, "budget_bytes_per_s": budget.bytes_per_s, "binds": binds}
    about |= {"versions": folders.versions(), "readings": study.readings()}
    remark(*study.readings())
    objects, name = partial(_conflict, identity), f"{slug(study.settings.name, 'study')}-tune"
    folder = (out or folders.default_folder(name, objects)).expanduser().absolute()
    stages = _stages(study.settings.replicates.min, settings.confirm)
    tuned = sum(bool(space.knobs) for space in searched)
    expected = (tuned * settings.trials + len(searched)) * len(stages["search"])
    expected += (3 * tuned + 2 * len(searched)) * settings.confirm
    machine = this_machine(study, jobs)
    with (
        progress_bar(study.settings.name) as progress,
        interruptible() as check,
        folders.claim(folder, objects) as parts,
    ):
        if not (folder / _MARKER).exists():
            Written(folder).replace(_MARKER, json.dumps(about))
        folders.keep_frames(folder, study)
        parts.mkdir(exist_ok=True)
        tally = Tally(progress)
        tally.expect(expected, 0)
        with machine as launch:
            bench = Bench(stages, binds, parts, launch, tally, check)
            search(searched, bench, budget.bytes_per_s, settings.trials, study.points[0].settings.seed)
            choice = choose(searched, bench, budget.bytes_per_s)
        tally.expect(tally.progress.done, tally.progress.reused)
        tuning = _tuning(study, budget, bench.settings(), choice)
        places = _write(folder, tuning, choice, about)
    said = [*map(" ".join, findings(tuning)), *(f"Warning: {text}" for text in cautions(tuning))]
    said += [f"Warning: {text}" for text in _unused(study, searched, bench)]
    say(*said, "", f"Runs: {len(tuning.runs):,}", *places)
    return int((tuning.runs["status"] == "failed").any())

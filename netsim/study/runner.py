"""Running a study: what is missing from its folder, then its tables and report."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from netsim.core.errors import InputError, suggest
from netsim.report.output.files import remove_report
from netsim.results.manifest import NAME, read_manifest, write_manifest, write_text
from netsim.results.parts import note_failure, noted_failures, open_part
from netsim.results.results import Results, load
from netsim.results.tables import Entry, write_tables
from netsim.scenario import yaml_text
from netsim.scenario.load import Study, load_study
from netsim.scenario.sources import Overrides, Source
from netsim.study import folder as folders
from netsim.study.interrupts import interruptible
from netsim.study.plan import Job, PlannedRun, plan_jobs, plan_runs, slug
from netsim.study.rows import run_row
from netsim.study.workers.job import Failure
from netsim.study.workers.local import Launch, this_machine

Progress = Callable[[int, int], None]
"""Takes the jobs done, those found in the folder included, and the jobs in all."""


class Outcome(NamedTuple):
    results: Results
    failures: list[Failure]
    reused: int
    """The jobs that the folder already held."""


def _launcher(
    study: Study, jobs: int | None, scheduler: str | None, total: int
) -> AbstractContextManager[Launch]:
    if scheduler is None:
        return this_machine(study, 1 if jobs is None and total == 1 else jobs)
    if jobs is not None:
        raise InputError("--jobs has no effect with --scheduler: the cluster's workers set the number")
    from netsim.study.workers.cluster import connect

    return nullcontext(connect(scheduler, study))


def run_study(
    study: Study,
    out: Path | None,
    jobs: int | None = None,
    *,
    only: str | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: Progress = lambda done, total: None,
) -> Outcome:
    """Run the study in `out`, by default a folder under `results/`."""
    runs = plan_runs(study)
    chosen = [run for run in runs if only in (None, run.id)]
    if not chosen:
        hint = suggest(only, [run.id for run in runs[:5000]])
        raise InputError(f"this study has no run '{only}'; the ids are in the `run` column. {hint}")
    every, wanted = plan_jobs(study, runs), plan_jobs(study, chosen)
    machine = _launcher(study, jobs, scheduler, len(every))
    manifest, scenario = folders.describe(study, runs), yaml_text.dump(study.tree)
    objects = partial(folders.conflict, new=manifest)
    folder = (
        (out or folders.default_folder(slug(study.settings.name, "study"), objects)).expanduser().absolute()
    )
    with interruptible() as check, folders.claim(folder, objects) as parts:
        # While a study grows, the folder goes on describing the tables that it has.
        if not (folder / NAME).exists() or "tables" not in read_manifest(folder):
            write_manifest(folder, manifest)
            write_text(folder / "scenario.yaml", scenario)
        parts.mkdir(exist_ok=True)
        missing = [job for job in wanted if not open_part(parts / job.key, job.record)]
        reused, failures = len(wanted) - len(missing), []
        progress(reused, len(wanted))
        with machine as launch, closing(launch(missing, parts)) as outcomes:
            for done, (job, failure) in enumerate(outcomes, reused + 1):
                check()
                note_failure(parts / job.key, failure.reason if failure else None)
                failures += [failure] if failure else []
                progress(done, len(wanted))
        _publish(study, _entries(study, runs, every, parts), folder, manifest, scenario)
        results = load(folder)
        if report:
            from netsim.report.build import write_report

            write_report(results, folder)
    return Outcome(results, failures, reused)


def _entries(study: Study, runs: list[PlannedRun], jobs: list[Job], folder: Path) -> list[Entry]:
    """The runs that have finished or failed, now or before."""
    parts = {job.key: part for job in jobs if (part := open_part(folder / job.key, job.record))}
    reasons = {key: reason for key, reason in noted_failures(folder).items() if key not in parts}
    return [
        Entry(run.labels(study), run_row(run, parts, reasons), parts.get(run.key))
        for run in runs
        if run.key in parts or run.key in reasons
    ]


def _publish(
    study: Study, entries: list[Entry], folder: Path, manifest: dict[str, Any], scenario: str
) -> None:
    """Write the tables. Until all are there, the manifest names none, so no reader mixes old and new."""
    shown = json.dumps([manifest, scenario, [(entry.labels, entry.row) for entry in entries]])
    contents = hashlib.sha256(shown.encode()).hexdigest()
    if read_manifest(folder).get("contents") != contents:
        remove_report(folder)  # it shows other results than the tables now will
    write_manifest(folder, manifest)
    write_text(folder / "scenario.yaml", scenario)
    tables = write_tables(folder, entries, study.settings.record)
    write_manifest(folder, manifest | {"tables": tables, "contents": contents})


def run(
    scenario: Source,
    overrides: Overrides = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    *,
    report: bool = True,
    scheduler: str | None = None,
) -> Results:
    """Run a scenario: a path, a shipped name or a dict.

    `overrides` maps dotted keys to values, or lists `key=value` texts. With `out`, the results folder
    is written there, with its report unless `report` is false, and a second call runs only what is
    missing; without, nothing stays on disk. `jobs` is the number of processes, by default one a core.
    Bad input raises `InputError`. A run that fails is a row with the status `failed`.
    """
    study = load_study(scenario, overrides)
    if out is not None:
        return run_study(study, Path(out), jobs, scheduler=scheduler, report=report).results
    with tempfile.TemporaryDirectory(prefix="netsim-") as scratch:
        saved = run_study(study, Path(scratch), jobs, scheduler=scheduler, report=False).results
        return Results.from_tables(
            {name: saved.table(name) for name in saved.tables}, saved.manifest, saved.scenario
        )

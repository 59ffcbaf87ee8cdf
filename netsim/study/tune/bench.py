"""Measuring settings: their runs are saved as parts, so a search that is run again finds them."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from netsim.core.errors import InputError
from netsim.results.parts import Part, open_part
from netsim.scenario.load import Study
from netsim.study.plan import Job, input_hashes
from netsim.study.progress import Tally
from netsim.study.tune.space import Knob, SearchSpace, written
from netsim.study.workers.local import Launch

Stage = Literal["search", "final", "check"]


class Measurement(NamedTuple):
    """One run of a setting."""

    replicate: int
    status: str
    reason: str | None
    regret: float = math.nan
    bytes_per_s: float = math.nan
    """Of whoever the budget binds, in the log's own time."""
    random_regret: float = math.nan
    regret_offered: float = math.nan
    unserved_share: float = math.nan
    log_span_s: float = math.nan


@dataclass(eq=False)
class Setting:
    """One protocol with a value for each searched key; with none, as the scenario has it."""

    space: SearchSpace
    values: dict[Knob, Any]
    study: Study
    key: str
    eligible: bool = False
    """Whether it may be chosen, or is only there to be compared with."""
    measurements: dict[Stage, list[Measurement]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return ", ".join(f"{knob.name} {written(value)}" for knob, value in self.values.items())

    def sound(self, stage: Stage) -> bool:
        """No run stalled or failed."""
        runs = self.measurements[stage]
        return all(run.status == "ok" and math.isfinite(run.regret) for run in runs)

    def regret(self, stage: Stage) -> float:
        return fmean(run.regret for run in self.measurements[stage])

    def peak(self, stage: Stage) -> float:
        """A budget is a cap, so a setting is judged by its most costly replicate."""
        return max(run.bytes_per_s for run in self.measurements[stage])

    def fits(self, stage: Stage, budget: float) -> bool:
        return self.sound(stage) and self.peak(stage) <= budget


class Bench:
    def __init__(
        self,
        replicates: dict[Stage, range],
        binds: str,
        parts: Path,
        launch: Launch,
        tally: Tally,
        check: Callable[[], None],
    ) -> None:
        """`check` is called after each run, and may raise to stop the search."""
        self._replicates, self._binds = replicates, binds
        self._parts, self._launch, self._tally, self._check = parts, launch, tally, check
        self._settings: dict[tuple[str, str], Setting] = {}

    def setting(self, space: SearchSpace, values: dict[Knob, Any]) -> Setting:
        """The one object for these values, however often they are asked for."""
        study = space.study(values)
        key = study.key(study.points[0].settings)
        setting = self._settings.setdefault((space.label, key), Setting(space, values, study, key))
        setting.eligible |= bool(values) or not space.bounded
        return setting

    def settings(self, space: SearchSpace | None = None) -> list[Setting]:
        return [one for one in self._settings.values() if space in (None, one.space)]

    def measure(self, settings: Iterable[Setting], stage: Stage) -> None:
        wanted = {one: self._jobs(one, stage) for one in settings if stage not in one.measurements}
        jobs = {job.key: job for own in wanted.values() for job in own}
        missing = [job for job in jobs.values() if not open_part(self._parts / job.key, ())]
        done, expected, reused, *_ = self._tally.progress
        self._tally.expect(max(expected, done + len(jobs) + 1), reused + len(jobs) - len(missing))
        failures = {}
        with closing(self._launch(missing, self._parts, self._tally.advance)) as outcomes:
            for job, failure in outcomes:
                self._check()
                self._tally.end(job.key)
                failures[job.key] = failure and failure.reason
        for one, own in wanted.items():
            one.measurements[stage] = [
                self._read(one, job.replicate, part)
                if (part := open_part(self._parts / job.key, ()))
                else Measurement(job.replicate, "failed", failures.get(job.key) or "its results are gone")
                for job in own
            ]

    def _jobs(self, setting: Setting, stage: Stage) -> Sequence[Job]:
        point, plugins = setting.study.points[0], tuple(setting.study.settings.plugins)
        inputs = input_hashes(point.settings, plugins)
        return [
            Job(f"{setting.key}-r{replicate}", point.tree, plugins, replicate, (), inputs)
            for replicate in self._replicates[stage]
        ]

    def _read(self, setting: Setting, replicate: int, part: Part) -> Measurement:
        row, settings = part.row, setting.study.points[0].settings
        if "correct" in row:
            cause = "looks for the best arm, and `netsim tune` ranks by regret. Remove it with"
            raise InputError(
                f"{cause} protocols.{setting.space.label}=null", ("protocols", setting.space.label)
            )
        span = row["span_s"] * getattr(settings.arrivals, "speedup", 1)
        if not span:
            raise InputError(
                "all requests come at one instant, so a budget for each unit of time has no meaning"
            )
        spent = row["bytes_total"]
        if self._binds == "client":
            spent = max(piece["bytes_total"].to_numpy().max() for piece in part.pieces("clients"))
        return Measurement(
            replicate,
            row["status"],
            row["reason"],
            regret=row["regret_offered" if settings.warmup is None else "steady_regret_per_s"],
            bytes_per_s=float(spent / span),
            random_regret=row["random_regret"],
            regret_offered=row["regret_offered"],
            unserved_share=row["unserved"] / row["requests"],
            log_span_s=span,
        )

"""The time that `netsim check` estimates, against the processor time of one replicate's runs."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from netsim.core.shipped import shipped
from netsim.scenario.load import load_study
from netsim.study.duration import forecast
from netsim.study.plan import Job, plan_jobs, plan_runs
from netsim.study.workers.job import execute

SYNC: dict[str, Any] = {
    "problem": {"type": "linear", "dimension": 10, "arms": 10, "noise": 0.1},
    "arrivals": {"type": "random", "rate": "200/s"},
    "network": {"latency": "10 ms"},
    "protocols": {"sync": {"type": "sync-fedsuplinucb", "confidence_scale": 0.05}},
}
CRASHES = {
    "clients": 10,
    "requests": 100,
    "arrivals": {"type": "random", "rate": "0.02/s"},
    "availability": {"type": "on-off", "mean_up": "1 s", "mean_down": "1 s", "effect": "crash"},
}
SLOW = {
    "sync with 30 clients": SYNC | {"clients": 30, "requests": 300},
    "sync with 300 clients": SYNC | {"clients": 300, "requests": 3000},
    "crashes under rare requests": SYNC | CRASHES,
}


def _seconds(jobs: list[Job]) -> float:
    with tempfile.TemporaryDirectory() as parts:
        began = time.process_time()
        for job in jobs:
            if failure := execute(job, Path(parts), lambda key, share: None):
                raise SystemExit(f"a run failed: {failure.reason}")
        return time.process_time() - began


def measure() -> Iterator[tuple[str, str]]:
    """A label and a figure for each shipped scenario, and for those that are slow without looking it."""
    scenarios: dict[str, Any] = {name: name for name in shipped()}
    for name, scenario in (scenarios | SLOW).items():
        study = load_study(scenario, ["replicates=1"])
        jobs = plan_jobs(study, plan_runs(study))
        estimated = forecast(study, jobs).total
        if name not in SLOW:
            _seconds(jobs[:1])  # which loads the kernels
        taken = _seconds(jobs)
        yield name, f"estimated {estimated:.1f} s, took {taken:.1f} s: {estimated / taken:.2f}"

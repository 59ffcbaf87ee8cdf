"""The observer: it stands outside the protocols, sees the truth, and makes the tables."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from netsim.contract.nodes import Deployment, Task
from netsim.core.units import SECOND
from netsim.engine.setup import Setup, Sink
from netsim.observer import decisions, traffic
from netsim.observer.ledger import BrokenContract, Ledger

_RESERVED = {"runs", "curves", "clients", "decisions", "messages", "traffic", "outages", "nodes", "links"}


def checkpoints() -> Iterator[int]:
    """Counts of offered requests: 1 to 10, tens to 100, then 90 for each power of ten."""
    yield from range(1, 10)
    yield from range(10, 100, 10)
    for power in itertools.count(1):
        yield from range(10 ** (power + 1), 10 ** (power + 2), 10**power)


class Observer:
    def __init__(self, setup: Setup, task: Task, deployment: Deployment, sink: Sink) -> None:
        self._setup, self._sink = setup, sink
        self.ledger = Ledger(task.clients)
        self.decisions = decisions.Decisions(
            task, deployment, self.ledger, sink if "decisions" in setup.record else None
        )
        self.traffic = traffic.Traffic(task.clients, sink if "messages" in setup.record else None)
        self._curve: list[tuple[int, np.ndarray, np.ndarray]] = []
        self._at_warmup: dict[str, np.ndarray] | None = None
        self._own: dict[str, list[Mapping[str, Any]]] = defaultdict(list)

    def book(self) -> None:
        self.decisions.book()
        self.traffic.book()

    def checkpoint(self, now: int) -> None:
        self.book()
        self._curve.append((now, self.decisions.run_totals(), self.traffic.run_totals()))

    def warmed_up(self, _: None) -> None:
        self.book()
        self._at_warmup = _totals(self.decisions.run_totals(), self.traffic.run_totals())

    def record(self, table: str, row: Mapping[str, Any]) -> None:
        if table in _RESERVED or not (table.isascii() and table.isidentifier() and table.islower()):
            raise BrokenContract(
                f"'{table}' cannot name a protocol's table: use lower-case letters, and a new name"
            )
        self._own[table].append(dict(row))

    def close(self, now: int, last_request: int) -> dict[str, Any]:
        """Write the tables, and return the run's totals."""
        self.checkpoint(now)
        self.decisions.check()
        fates = self.ledger.close()
        self.decisions.trail.close()
        self.traffic.trail.close()
        times, *totals = zip(*self._curve, strict=True)
        curve = _totals(
            *(np.frombuffer(b"".join(map(np.ndarray.tobytes, rows)), rows[0].dtype) for rows in totals)
        )
        latest = np.append(
            np.diff(curve["requests"]) > 0, True
        )  # the end stands in for a checkpoint at its count
        curve["time_s"] = np.array(times) / SECOND
        self._sink("curves", {name: column[latest] for name, column in curve.items()})
        self._write_clients(fates)
        if self.traffic.count:
            self._sink("traffic", self.traffic.by_kind())
        for table, rows in self._own.items():
            names = dict.fromkeys(name for row in rows for name in row)
            self._sink(table, {name: [row.get(name) for row in rows] for name in names})
        run = {name: column[-1].item() for name, column in curve.items()}
        run |= {"duration_s": run.pop("time_s"), "span_s": last_request / SECOND}
        run |= self._steady(run, last_request) | {name: counts.sum().item() for name, counts in fates.items()}
        both = self.decisions.trail.hash.copy()
        both.update(self.traffic.trail.hash.digest())
        return run | {"fingerprint": both.hexdigest()}

    def _steady(self, run: dict[str, Any], last_request: int) -> dict[str, float]:
        warmup, before = self._setup.warmup, self._at_warmup
        if warmup is None:
            return {}
        return {
            name: (run[total] - before[total].item()) * SECOND / (last_request - warmup)
            if before and last_request > warmup
            else math.nan
            for name, total in (
                ("steady_regret_per_s", "regret_offered"),
                ("steady_bytes_per_s", "bytes_total"),
            )
        }

    def _write_clients(self, fates: dict[str, np.ndarray]) -> None:
        cast = self._setup.cast
        who = {
            "client": np.arange(cast.clients),
            "name": [*(cast.names or ()), *[None] * cast.clients][: cast.clients],
            "group": [cohort.name for cohort in self._setup.cohorts for _ in cohort.members],
        }
        self._sink(
            "clients", who | _totals(self.decisions.client_totals(), self.traffic.client_totals()) | fates
        )


def _totals(decided: np.ndarray, sent: np.ndarray) -> dict[str, np.ndarray]:
    return decisions.columns(decided) | traffic.columns(sent)

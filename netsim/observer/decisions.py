"""Regret and staleness of every request, booked in batches by kernels."""

import math

import numpy as np
from numba import uintp

from netsim.contract.nodes import Deployment, Task
from netsim.core.units import SECOND
from netsim.engine.setup import Sink
from netsim.numerics import linalg
from netsim.numerics.jit import kernel
from netsim.observer.ledger import BrokenContract, Ledger
from netsim.observer.records import Trail, last_row, layout

pack, _ROW = layout(
    "request arrived time client arm lag layer stamp known blank", "logdet weight reward best", "missing gap"
)
IDLE, UNSERVED = -1, -2  # in place of an arm

_SUMS = "requests random_regret random_reward served unserved idle regret reward charged blank_decisions wait"
_SUMS += " based age version_lag missing gapped information_gap"
_TOTALS = np.dtype([(name, "f8") for name in _SUMS.split()])


@kernel
def _grow(factors: np.ndarray, x: np.ndarray, weight: float) -> float:
    """Add w x xᵀ to a matrix held as LDLᵀ (Gill and others 1974); return the rise in its log determinant."""
    left = weight
    for j in range(len(x)):
        lead, old = x[j], factors[j, j]
        new = factors[j, j] = old + left * lead * lead
        step = left / new
        left, step = step * old, step * lead
        for offset in range(len(x) - j - 1):
            r = uintp(j + 1 + offset)
            x[r] -= lead * factors[j, r]
            factors[j, r] += step * x[r]
    return math.log(weight / left)


@kernel
def _gather(
    rows: np.ndarray, first: int, block: np.ndarray, earlier: np.ndarray, features: np.ndarray
) -> None:
    """Write the context of each decision with a basis, in order."""
    cursor = taken = 0
    for row in rows:
        if row["layer"] < 0:
            continue
        if row["request"] >= first:
            request, arm = uintp(row["request"] - first), uintp(row["arm"])
            for j in range(features.shape[1]):
                features[uintp(cursor), j] = block[request, arm, j]
        else:
            for j in range(features.shape[1]):
                features[cursor, j] = earlier[taken]
                taken += 1
        cursor += 1


@kernel
def _gaps(rows: np.ndarray, features: np.ndarray, factors: np.ndarray, logdets: np.ndarray) -> None:
    cursor = 0
    for row in rows:
        if row["layer"] >= 0:
            row["gap"] = logdets[row["layer"]] - row["logdet"]
            if row["weight"] > 0:
                logdets[row["layer"]] += _grow(factors[row["layer"]], features[cursor], row["weight"])
            cursor += 1


@kernel
def _fading_gaps(
    rows: np.ndarray, features: np.ndarray, sums: np.ndarray, times: np.ndarray, decay: float
) -> None:
    cursor, dimension = 0, features.shape[1]
    observation = np.zeros(dimension + 1)
    for row in rows:
        layer = row["layer"]
        if layer >= 0:
            faded = math.exp(decay * (times[layer] - row["time"]))
            times[layer] = row["time"]
            for position in range(sums.shape[1]):
                sums[layer, position] *= faded
            row["gap"] = linalg.log_determinant(sums[layer], dimension) - row["logdet"]
            for j in range(dimension):
                observation[j] = features[cursor, j]
            linalg.add_outer(sums[layer], observation, row["weight"])
            cursor += 1


@kernel
def _book(rows: np.ndarray, totals: np.ndarray) -> None:
    """Add each row to its client's totals, and to the run's, which come last."""
    for row in rows:
        row["missing"] = totals[-1]["served"] - row["known"]
        if math.isnan(row["logdet"]):
            row["gap"] = math.nan
        elif abs(row["gap"]) < 1e-9:  # two routes to one determinant
            row["gap"] = 0
        for owner in (row["client"], len(totals) - 1):
            total = totals[owner]
            if row["arm"] == IDLE:
                total["idle"] += 1
            elif row["arm"] == UNSERVED:
                total["unserved"] += 1
                total["charged"] += row["best"] - row["reward"]
            else:
                total["served"] += 1
                total["regret"] += row["best"] - row["reward"]
                total["reward"] += row["reward"]
                total["wait"] += (row["time"] - row["arrived"]) / SECOND
            if row["layer"] >= 0:
                total["based"] += 1
                total["blank_decisions"] += row["blank"]
                total["age"] += (row["time"] - row["stamp"]) / SECOND
                total["version_lag"] += row["lag"]
                total["missing"] += row["missing"]
                if not math.isnan(row["gap"]):
                    total["gapped"] += 1
                    total["information_gap"] += row["gap"]


@kernel
def _offer(clients: np.ndarray, best: np.ndarray, average: np.ndarray, totals: np.ndarray) -> None:
    for n in range(len(clients)):
        for owner in (clients[n], len(totals) - 1):
            totals[owner]["requests"] += 1
            totals[owner]["random_regret"] += best[n] - average[n]
            totals[owner]["random_reward"] += average[n]


class Decisions:
    """Clients append to `rows`. If a decision has a basis and its request comes before `first`, the
    first of the block in hand, they append its arm's context to `features`."""

    def __init__(self, task: Task, deployment: Deployment, ledger: Ledger, sink: Sink | None) -> None:
        self.rows, self.features = bytearray(), bytearray()
        self.served = self.first = 0
        self._contexts = np.empty((0, task.arms, task.dimension))
        self.versions = [0] * deployment.layers
        self.trail = Trail(_ROW, "request time client layer arm", self._write if sink else None)
        self._ledger, self._sink, self._dimension = ledger, sink, task.dimension
        self._totals = np.zeros(task.clients + 1, _TOTALS)
        self._half_life = deployment.half_life
        if self._half_life is None:
            self._all = (
                np.tile(np.eye(task.dimension), (deployment.layers, 1, 1)),
                np.zeros(deployment.layers),
            )
        else:
            sums = np.zeros((deployment.layers, linalg.packed_length(task.dimension)))
            self._all = sums, np.zeros(deployment.layers, np.int64)

    def pass_by(self, request: int, arrived: int, now: int, client: int, why: int, means: np.ndarray) -> None:
        """A request that is `IDLE` or `UNSERVED`; the second is charged a uniform choice's regret."""
        average, best = (means.mean(), means.max()) if why == UNSERVED else (0, 0)
        self.rows += pack(request, arrived, now, client, why, 0, -1, 0, 0, 0, math.nan, 0, average, best)

    def next_block(self, first: int, contexts: np.ndarray) -> None:
        self.book()
        self.first, self._contexts = first, contexts

    def offered(self, clients: np.ndarray, best: np.ndarray, average: np.ndarray) -> None:
        _offer(clients, best, average, self._totals)

    def book(self) -> None:
        if not self.rows:
            return
        rows = np.frombuffer(self.rows, _ROW)
        if self._dimension:
            features = np.empty((len(rows), self._dimension))
            _gather(rows, self.first, self._contexts, np.frombuffer(self.features), features)
            if self._half_life is None:
                _gaps(rows, features, *self._all)
            else:
                _fading_gaps(rows, features, *self._all, math.log(2) / self._half_life)
        self.rows, self.features = bytearray(), bytearray()
        _book(rows, self._totals)
        everyone = self.served - len(self._ledger.owners) == len(rows)
        served = rows if everyone else rows[rows["arm"] >= 0]
        self._ledger.owners.frombytes(served["client"].astype(np.int32).tobytes())
        self.trail.add(served)

    def check(self) -> None:
        run = self._totals[-1]
        if run["served"] + run["unserved"] + run["idle"] != run["requests"]:
            raise BrokenContract("served, unserved and idle requests do not add up to those offered")

    def run_totals(self) -> np.ndarray:
        return last_row(self._totals)

    def client_totals(self) -> np.ndarray:
        return self._totals[:-1]

    def _write(self, rows: np.ndarray) -> None:
        assert self._sink
        unknown = rows["layer"] < 0
        columns = {
            "request": rows["request"],
            "time_s": rows["time"] / SECOND,
            "client": rows["client"],
            "layer": np.ma.array(rows["layer"], mask=unknown),
            "arm": rows["arm"],
            "regret": rows["best"] - rows["reward"],
            "wait_s": (rows["time"] - rows["arrived"]) / SECOND,
            "age_s": np.where(unknown, math.nan, (rows["time"] - rows["stamp"]) / SECOND),
            "version_lag": np.ma.array(rows["lag"], mask=unknown),
            "missing": np.ma.array(rows["missing"].astype(np.int64), mask=unknown),
            "information_gap": rows["gap"],
        }
        self._sink("decisions", columns)


def columns(totals: np.ndarray) -> dict[str, np.ndarray]:
    """Totals as the tables show them."""

    def mean(name: str, count: str) -> np.ndarray:
        return totals[name] / np.where(totals[count] > 0, totals[count], math.nan)

    return {
        **{name: totals[name].astype(np.int64) for name in ("requests", "served", "unserved", "idle")},
        "regret": totals["regret"],
        "regret_offered": totals["regret"] + totals["charged"],
        **{name: totals[name] for name in ("random_regret", "reward", "random_reward")},
        "blank_decisions": totals["blank_decisions"].astype(np.int64),
        "wait_mean_s": mean("wait", "served"),
        "age_mean_s": mean("age", "based"),
        "version_lag_mean": mean("version_lag", "based"),
        "missing_mean": mean("missing", "based"),
        "information_gap_mean": mean("information_gap", "gapped"),
    }

"""Ridge statistics of one layer, as nodes hold and send them. `netsim.numerics.linalg` has the layout."""

import math
import struct
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import numpy as np

from netsim.contract import wire
from netsim.numerics import linalg
from netsim.numerics.jit import bound, kernel

SHARED_FITS_BYTES = 1_000_000_000
_TAIL = struct.Struct("3d")  # after an observation's features: its reward, weight and time
_FRAME = wire.size((0, 0, np.empty(()))) - 8  # a summary's bytes, less its array's shape and numbers


class Summary:
    """The sums over `count` observations, weighed as of the time `at`. Immutable."""

    __slots__ = ("at", "count", "form", "sums", "wire_size")

    def __init__(self, sums: np.ndarray, count: int, at: int, form: np.ndarray | None = None) -> None:
        self.sums, self.count, self.at = sums, count, at
        self.form = sums if form is None else form
        """The numbers on the wire, from which the receiver gets `sums`."""
        self.wire_size = _FRAME + 4 * self.form.ndim + self.form.nbytes if count else 1

    def parts(self) -> Any:
        return (self.count, self.at, self.form) if self.count else None


class Fit:
    """A solved summary."""

    __slots__ = ("address", "logdet", "matrix", "shared")

    def __init__(self, matrix: np.ndarray, address: int, logdet: float) -> None:
        self.matrix, self.address, self.logdet = matrix, address, logdet
        self.shared = False
        """If so, it must be copied before it is changed."""

    def copy(self) -> "Fit":
        matrix = self.matrix.copy()
        return Fit(matrix, matrix.ctypes.data, self.logdet)


class Snapshot(Summary):
    """A layer as the server published it. All who hold it share its fit, which is solved on first use."""

    __slots__ = ("__weakref__", "fit", "version")

    def __init__(self, summary: Summary, version: int) -> None:
        self.sums, self.count, self.at, self.form = summary.sums, summary.count, summary.at, summary.form
        self.version, self.wire_size = version, summary.wire_size
        self.fit: Fit | None = None


class Space:
    """The arithmetic of summaries, in one dimension and with one half-life."""

    def __init__(self, dimension: int, half_life: float | None, fits_wanted: int = 0) -> None:
        self.dimension = dimension
        self.crowded = False
        """Whether shared fits have filled their memory. From then on the oldest are dropped, and solved
        again when they are needed, which changes no result."""
        self._most_solved = SHARED_FITS_BYTES // (8 * dimension * (dimension + 1) + 300) + 1
        self._watchful = fits_wanted > self._most_solved
        self._solved: OrderedDict[weakref.ref[Snapshot], None] = OrderedDict()  # those alive, oldest first
        self.fades = half_life is not None
        self.decay = math.log(2) / half_life if half_life else 0.0
        sums, fit = np.zeros(linalg.packed_length(dimension)), np.empty((2, 2))
        self.empty = Snapshot(Summary(sums, 0, 0), 0)
        self.fold = bound(_fold, sums, np.frombuffer(b""), 0, 0.0, 0.0)
        self.update = bound(linalg.update, fit, sums, 0.0, 0.0)
        self._solve = bound(linalg.solve, sums, fit)
        self._logdet = bound(linalg.log_determinant, sums, 0)

    def _faded(self, summary: Summary, now: int) -> np.ndarray:
        return summary.sums * math.exp(self.decay * (summary.at - now)) if self.fades else summary.sums

    def total(self, summaries: Iterable[Summary], now: int) -> Summary:
        sums, count = self.empty.sums, 0
        for summary in summaries:
            if summary.count:
                term = self._faded(summary, now) if self.fades else summary.sums
                sums = sums + term if count else term
                count += summary.count
        return Summary(sums, count, now)

    def solve(self, summary: Summary, now: int) -> Fit:
        matrix = np.empty((self.dimension, self.dimension + 1))
        return Fit(matrix, *self._solve(self._faded(summary, now), matrix))

    def logdet(self, summary: Summary, now: int, batch: "Batch | None" = None) -> float:
        """Of the summary, with the batch if there is one."""
        sums = self._faded(summary, now)
        return self._logdet(batch.sums(now) + sums if batch else sums, self.dimension)

    def shared_fit(self, snapshot: Snapshot, now: int) -> Fit:
        """The snapshot's fit, which the caller must not change."""
        if self.fades and snapshot.count:
            return self.solve(snapshot, now)
        fit = snapshot.fit
        if fit is None:
            fit = snapshot.fit = self.solve(snapshot, now)
            fit.shared = True
            if self._watchful:
                self._admit(snapshot)
        return fit

    def _admit(self, snapshot: Snapshot) -> None:
        solved = self._solved
        solved[weakref.ref(snapshot, lambda dead: solved.pop(dead, None))] = None
        if len(solved) > self._most_solved and (oldest := solved.popitem(last=False)[0]()):
            self.crowded, oldest.fit = True, None


@kernel
def _fold(sums: np.ndarray, rows: np.ndarray, width: int, now: float, decay: float) -> None:
    for first in range(0, len(rows), width):
        weight, time = rows[first + width - 2], rows[first + width - 1]
        linalg.add_outer(sums, rows[first : first + width - 2], weight * math.exp(decay * (time - now)))


class Batch:
    """A client's own observations in one layer. While they are few it holds no matrix."""

    __slots__ = ("_folded", "_longest", "_rows", "_space", "count", "gain", "ids", "trace")

    def __init__(self, space: Space) -> None:
        self._space = space
        self._rows: list[bytes] = []
        self._folded: Summary = space.empty
        self._longest = max(32, space.dimension)
        self.ids: list[int] = []
        self.count = 0
        self.gain = 0.0
        """For its owner: an upper bound on what it adds to the snapshot's log determinant."""
        self.trace = 0.0
        """Leverages against the snapshot, summed: log(1 + trace) is a lower bound."""

    def add(self, observation: int, features: np.ndarray, reward: float, weight: float, now: int) -> None:
        self.ids.append(observation)
        self._rows.append(features.tobytes() + _TAIL.pack(reward, weight, now))
        self.count += 1
        if not self.count % self._longest:
            self._folded = self.summary(now)
            self._rows = []

    def summary(self, now: int) -> Summary:
        return Summary(self.sums(now), self.count, now)

    def sums(self, now: int) -> np.ndarray:
        space, folded = self._space, self._folded
        sums = folded.sums * math.exp(space.decay * (folded.at - now)) if space.fades else folded.sums.copy()
        if self._rows:
            space.fold(sums, np.frombuffer(b"".join(self._rows)), space.dimension + 3, now, space.decay)
        return sums

    def observations(self, now: int) -> np.ndarray | None:
        """Rows of features and reward, scaled by the root of their weight; None once they are summed."""
        if self._folded.count:
            return None
        rows = np.frombuffer(b"".join(self._rows)).reshape(self.count, self._space.dimension + 3)
        weights = rows[:, -2] * np.exp(self._space.decay * (rows[:, -1] - now))
        return rows[:, :-2] * np.sqrt(weights)[:, None]

"""A client's own observations in one layer: those that are fresh, and those that it has sent."""

import struct

import numpy as np

from netsim.protocols.linear.algebra import Algebra
from netsim.protocols.linear.summary import Summary

_TAIL = struct.Struct("3d")  # after an observation's features: its reward, weight and time


class Batch:
    """Observations that have not been sent. While they are few it holds no matrix, only their rows."""

    __slots__ = ("_algebra", "_folded", "_longest", "_rows", "count", "gain_at_most", "ids", "leverages")

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._rows: list[bytes] = []
        self._folded: Summary = algebra.empty
        self._longest = max(32, algebra.dimension)
        self.ids: list[int] = []
        self.count = 0
        self.gain_at_most = 0.0
        """For its owner: a bound on what it adds to the snapshot's log determinant."""
        self.leverages = 0.0
        """Leverages against the snapshot, summed: log(1 + this) bounds that gain from below."""

    def add(self, observation: int, features: np.ndarray, reward: float, weight: float, now: int) -> None:
        """Take one more."""
        self.ids.append(observation)
        self._rows.append(features.tobytes() + _TAIL.pack(reward, weight, now))
        self.count += 1
        if not self.count % self._longest:
            self._folded = self.summary(now)
            self._rows = []

    def summary(self, now: int) -> Summary:
        """Their sums as of now."""
        sums = self._algebra.with_rows(self._folded, np.frombuffer(b"".join(self._rows)), now)
        return Summary(sums, self.count, now)

    def observations(self, now: int) -> np.ndarray | None:
        """Rows of features and reward, scaled by the root of their weight; None once they are summed."""
        if self._folded.count:
            return None
        rows = np.frombuffer(b"".join(self._rows)).reshape(self.count, self._algebra.dimension + 3)
        weights = rows[:, -2] * np.exp(self._algebra.decay * (rows[:, -1] - now))
        return rows[:, :-2] * np.sqrt(weights)[:, None]


class Unsettled:
    """Uploads that no snapshot includes yet, by their rising numbers, and their sum.

    On an overloaded link they pile up, so each is added only twice, however many wait. It is a queue of
    two stacks: subtracting settled uploads from one sum would leave their rounding behind.
    """

    __slots__ = ("_algebra", "_newer", "_newer_total", "_older")

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._newer: list[tuple[int, Summary]] = []
        self._newer_total: Summary = algebra.empty
        self._older: list[tuple[int, Summary]] = []  # the oldest last, each summed with all before it

    @property
    def count(self) -> int:
        """The observations in them."""
        return sum(summary.count for summary in self.summaries())

    def summaries(self) -> list[Summary]:
        """At most two, which add up to all of them."""
        return [self._older[-1][1], self._newer_total] if self._older else [self._newer_total]

    def add(self, number: int, summary: Summary) -> None:
        """Take the next upload."""
        self._newer.append((number, summary))
        self._newer_total = self._algebra.total((self._newer_total, summary), summary.at)

    def settle(self, through: int) -> None:
        """Forget the uploads up to this number."""
        while self._older and self._older[-1][0] <= through:
            self._older.pop()
        if self._newer and self._newer[0][0] <= through:
            total: Summary = self._algebra.empty
            while self._newer and self._newer[-1][0] > through:
                number, summary = self._newer.pop()
                total = self._algebra.total((summary, total), self._newer_total.at)
                self._older.append((number, total))
            self._newer, self._newer_total = [], self._algebra.empty

"""How statistics are written into a message: both the bytes, and the numbers that arrive."""

import functools
import math
from typing import Annotated, Literal

import numpy as np

from netsim.core.settings import Model, model_of
from netsim.protocols.linear.statistics import Batch, Summary


class Codec(Model):
    def summary(self, summary: Summary) -> Summary:
        """Sums, as they arrive."""
        return summary

    def batch(self, batch: Batch, now: int) -> Summary:
        """A client's own observations, as they arrive."""
        return self.summary(batch.summary(now))


AnyCodec = Annotated[Codec, model_of("codec")]


class Float64(Codec):
    """The packed sums, exactly."""


@functools.cache
def _layout(length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For packed sums: each entry's row and column, whether it is of the Gram matrix, and the diagonal."""
    dimension = (math.isqrt(9 + 8 * length) - 3) // 2
    rows, columns = np.triu_indices(dimension, m=dimension + 1)
    return rows, columns, (rows < columns) & (columns < dimension), np.flatnonzero(rows == columns)


def _single(summary: Summary) -> Summary:
    """Round to float32, raising the diagonal until the error is diagonally dominant, so never indefinite."""
    rows, columns, off_diagonal, diagonal = _layout(len(summary.sums))
    form = summary.sums.astype(np.float32)
    error = np.abs(form - summary.sums) * off_diagonal
    size = len(diagonal)
    least = (
        summary.sums[diagonal] + np.bincount(rows, error, size) + np.bincount(columns, error, size + 1)[:size]
    )
    rounded = least.astype(np.float32)
    form[diagonal] = np.where(rounded < least, np.nextafter(rounded, np.float32(np.inf)), rounded)
    return Summary(form.astype(float), summary.count, summary.at, form)


class Float32(Codec):
    """The packed sums in single precision: half the bytes."""

    def summary(self, summary: Summary) -> Summary:
        return _single(summary)


class Raw(Codec):
    """A client's observations themselves, when they are smaller than their sums."""

    precision: Literal["float64", "float32"] = "float64"

    def summary(self, summary: Summary) -> Summary:
        return _single(summary) if self.precision == "float32" else summary

    def batch(self, batch: Batch, now: int) -> Summary:
        exact, rows = batch.summary(now), batch.observations(now)
        if rows is None or rows.size >= exact.sums.size:
            return self.summary(exact)
        if self.precision == "float64":
            return Summary(exact.sums, exact.count, now, rows)
        form = rows.astype(np.float32)
        arrived = form.astype(float)
        first, second, *_ = _layout(len(exact.sums))
        return Summary((arrived.T @ arrived)[first, second], exact.count, now, form)

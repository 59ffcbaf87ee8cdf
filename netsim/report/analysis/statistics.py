"""Intervals and tests over replicates. Values that are NaN are left out.

Replicates are independent, and within one every protocol meets the same requests, so a difference
is estimated replicate by replicate.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

LEVEL = 0.95


class Estimate(NamedTuple):
    """A mean, and half the width of Student's interval around it, which is NaN below two values."""

    mean: float
    half: float
    size: int

    @property
    def low(self) -> float:
        return self.mean - self.half

    @property
    def high(self) -> float:
        return self.mean + self.half

    @property
    def excludes_zero(self) -> bool:
        return abs(self.mean) > self.half

    @property
    def p_value(self) -> float:
        """Of the two-sided test that the true mean is zero."""
        if self.size < 2 or not self.mean:
            return 1.0
        if not self.half:
            return 0.0
        statistic = abs(self.mean) / self.half * _quantile(self.size)
        return float(2 * special.stdtr(self.size - 1, -statistic))


def _quantile(count: ArrayLike) -> np.ndarray:
    return special.stdtrit(np.subtract(count, 1), (1 + LEVEL) / 2)


def estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values, with its interval."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    count = len(numbers)
    if count < 2:
        return Estimate(float(numbers[0]) if count else math.nan, math.nan, count)
    spread = numbers.std(ddof=1) if np.ptp(numbers) else 0.0
    return Estimate(float(numbers.mean()), float(_quantile(count) * spread / math.sqrt(count)), count)


def paired(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The mean of `first - second`, whose entries belong together one by one."""
    difference = np.subtract(first, second, dtype=float)
    difference[np.isclose(first, second, rtol=1e-9, atol=0)] = 0  # rounding is no lead
    return estimate(difference)


def estimates(frame: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """`estimate` for each group of rows, in the columns mean, half and count."""
    groups = frame[column].astype(float).groupby([frame[key] for key in by], observed=True)
    table = groups.agg(["mean", "sem", "count"])
    table["half"] = table.pop("sem") * _quantile(table["count"].to_numpy())
    return table[table["count"] > 0].reset_index()


def proportion(hits: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's interval for a probability. It covers at the stated rate or above."""
    tail = (1 - LEVEL) / 2
    low = special.betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return float(low), float(high)


def discoveries(p_values: ArrayLike) -> np.ndarray:
    """Which tests stand when many are made at once, by Benjamini and Hochberg's rule."""
    values = np.asarray(p_values, float)
    ordered = np.sort(values)
    passed = ordered[ordered <= (1 - LEVEL) * np.arange(1, len(values) + 1) / max(len(values), 1)]
    return values <= passed.max(initial=-1)

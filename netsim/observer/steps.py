"""The steps of simulated time by which the `over-time` table is kept.

A run's length is not known until it ends, so the observer counts by the finest steps that it may need:
256 of 1/512 s, and from then on 128 for each doubling of the time. That is a few thousand at most. At
the end, `shown` joins the early ones, so that all are equal up to the last request. Every length is a
power of two of seconds, so runs of different lengths share the coarser one's times.
"""

import bisect
from collections.abc import Sequence

import numpy as np

from netsim.core.units import NEVER, SECOND

_SHORTEST = SECOND // 512  # the last halving that leaves whole nanoseconds
_PER_DOUBLING = 128


def _ends() -> list[int]:
    ends, length = [0], _SHORTEST
    while ends[-1] < NEVER:
        if ends[-1] == 2 * _PER_DOUBLING * length:
            length *= 2
        ends.append(ends[-1] + length)
    return ends[1:]


_ENDS = _ends()
ENDS = np.array(_ENDS)
"""When each of the finest steps ends. That instant belongs to the next."""
STARTS = np.append(0, ENDS[:-1])


def step_at(time: int) -> tuple[int, int]:
    """The number of the finest step that holds this time, and when it ends."""
    step = bisect.bisect_right(_ENDS, time)
    return step, _ENDS[step]


def shown(last_request: int, end: int) -> np.ndarray:
    """For each row of the table, the last of the finest steps that it joins."""
    step, _ = step_at(last_request)
    steps = np.flatnonzero(ENDS % (ENDS[step] - STARTS[step]) == 0)
    return steps[: steps.searchsorted(step_at(end)[0]) + 1]


def joined(how: np.ufunc, values: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """From a value for each of the finest steps to one for each row, by `np.add` or `np.maximum`."""
    return how.reduceat(values[: rows[-1] + 1], np.append(0, rows[:-1] + 1))


def running(totals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From a record of totals for each of the finest steps to the totals so far at each row."""
    fields = totals[: rows[-1] + 1].view((totals.dtype[0], len(totals[0])))
    return fields.cumsum(axis=0)[rows].view(totals.dtype)[:, 0]

"""A link's capacity over time: a Mahimahi trace, or a table of time and rate. Both loop.

Each says how many bytes the link can have carried by a time, and by when it can have carried so many.
"""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netsim.core import limits
from netsim.core.files import cached_read
from netsim.core.units import LONGEST, SECOND, TIME_UNITS
from netsim.traces.numbers import numbers
from netsim.traces.table import Table, read_table
from netsim.traces.tabular.dates import Order
from netsim.traces.tabular.headings import rate_unit_of, time_unit_of
from netsim.traces.tabular.text import fault, quoted
from netsim.traces.tabular.times import USUAL_TIME, durations, elapsed, instants, with_dates_joined

PACKET = 1500
_USUAL_RATE = ("rate", "bandwidth", "throughput", "bitrate", "capacity", "speed", "bw")


@dataclass(frozen=True, eq=False)
class Opportunities:
    """The instants at which a packet's worth of bytes may leave. The last is the length of the loop."""

    times: list[int]
    note: str

    @property
    def period(self) -> int:
        return self.times[-1]

    @property
    def volume(self) -> float:
        """Bytes in one loop."""
        return len(self.times) * PACKET

    def bytes_before(self, time: int) -> float:
        if time <= 0:
            return 0
        loops, rest = divmod(time - 1, self.period)
        return (loops * len(self.times) + bisect_right(self.times, rest)) * PACKET

    def time_of(self, count: float) -> int:
        loops, index = divmod(math.ceil(count / PACKET) - 1, len(self.times))
        return loops * self.period + self.times[index]


@dataclass(frozen=True, eq=False)
class Steps:
    """A rate that holds from each time to the next."""

    times: list[int]
    """From zero to the length of the loop."""
    totals: list[float]
    """The bytes carried by each time."""
    note: str

    @property
    def period(self) -> int:
        return self.times[-1]

    @property
    def volume(self) -> float:
        return self.totals[-1]

    def bytes_before(self, time: int) -> float:
        times, totals = self.times, self.totals
        loops, rest = divmod(time, self.period)
        step = bisect_right(times, rest) - 1
        part = (rest - times[step]) / (times[step + 1] - times[step])
        return loops * self.volume + totals[step] + part * (totals[step + 1] - totals[step])

    def time_of(self, count: float) -> int:
        times, totals = self.times, self.totals
        loops, rest = divmod(count, self.volume)
        if not rest:  # done with the loop's last byte, not after the silence that may follow it
            loops, rest = loops - 1, self.volume
        step = bisect_left(totals, rest) - 1
        part = (rest - totals[step]) / (totals[step + 1] - totals[step])
        return int(loops) * self.period + times[step] + round(part * (times[step + 1] - times[step]))


Capacity = Opportunities | Steps


@cached_read
def read_capacity(
    path: Path,
    time: str | None,
    rate: str | None,
    unit: int | None,
    rate_unit: float | None,
    order: Order | None,
) -> Capacity:
    known = [*([time] if time else USUAL_TIME), *([rate] if rate else _USUAL_RATE)]
    table = read_table(path, known, several=bool(rate or rate_unit))
    if table.width > 1:
        return _steps(table, time, rate, unit, rate_unit, order)
    if rate or rate_unit or table.matching(_USUAL_RATE) or rate_unit_of(table.name(0)):
        raise fault(path, None, "has one column. Rates need a column of times beside them.")
    for key, value in (("time", time), ("dates", order)):
        if value:
            raise fault(path, None, f"is a Mahimahi trace, with one column. Leave `{key}` out.", key)
    return _opportunities(table, unit)


def _opportunities(table: Table, unit: int | None) -> Opportunities:
    stated, millisecond = unit or time_unit_of(table.name(0)), TIME_UNITS["ms"]
    times, how = durations(table, [0], unit if stated else millisecond, "Remove the line.")
    times = times[:, 0]
    unlike = " as in a Mahimahi trace. If each line is a packet's time, set `unit`; rates need a time column."
    for bad, cause in (
        ((times < 0) | (times > LONGEST), f"is not between zero and {limits.YEARS} years."),
        (not stated and times % millisecond > 0, "is no whole number of milliseconds" + unlike),
        (not stated and np.diff(times, prepend=0) < 0, "does not follow the line before" + unlike),
    ):
        if np.any(bad):
            raise table.fault(int(np.argmax(bad)), 0, cause)
    if times.max() < 1:
        raise fault(
            table.path, None, "must end later than time 0, since its last time is the length of its loop."
        )
    note = f"{table.describe()}: a Mahimahi trace of {len(times):,} packets, timed {how}"
    if table.names:
        note += f", from {table.label(0)}"
    return Opportunities(np.sort(np.rint(times)).astype(np.int64).tolist(), note)


def _steps(
    table: Table,
    time: str | None,
    rate: str | None,
    unit: int | None,
    rate_unit: float | None,
    order: Order | None,
) -> Steps:
    when, what = _columns(table, time, rate)
    stated = rate_unit_of(table.name(what))
    if stated and rate_unit and not math.isclose(stated, rate_unit):
        cause = f"{table.label(what)} states another unit. Leave `rate_unit` out, or rename the column."
        raise fault(table.path, None, cause, "rate_unit")
    rates = numbers(table, [what])[:, 0]
    scale = stated or rate_unit
    if not scale:
        cause = f"does not say what unit {quoted(table.cells[0, what])} in {table.label(what)} is in."
        raise fault(table.path, None, f"{cause} Set `rate_unit`, such as Mbit/s or kB/s.", "rate_unit")
    if ((rates < 0) | (rates > 1e18)).any():
        raise table.fault(
            int(np.argmax((rates < 0) | (rates > 1e18))), what, "is no rate. Write 0 for an outage."
        )
    if len(table) < 2:
        raise fault(
            table.path, None, "has one row. Write a constant rate in the scenario, such as 10 Mbit/s."
        )
    table = with_dates_joined(table, when)
    read = instants(table, [when], unit, order)
    times = elapsed(table, when, read.columns[0])
    rows = times.argsort(kind="stable")
    gaps = np.diff(times[rows])
    if not gaps.all():
        first, second = rows[gaps.argmin() :][:2]
        raise table.fault(
            second, when, f"is also the time on line {table.lines[first]}. Keep one rate for each time."
        )
    gaps = np.append(gaps, int(np.median(gaps)))
    totals = (rates[rows] * scale * (gaps / SECOND)).cumsum()
    if totals[-1] < 1:
        raise fault(table.path, None, "carries less than a byte in all, so nothing would ever arrive.")
    note = f"{table.describe()}: {len(table):,} rates in {table.label(what)}, "
    note += f"times in {table.label(when)} {read.note}"
    return Steps([0, *gaps.cumsum().tolist()], [0, *totals.tolist()], note)


def _columns(table: Table, time: str | None, rate: str | None) -> tuple[int, int]:
    if not table.names and table.width == 2:
        time, rate = time or ("2" if rate == "1" else "1"), rate or ("1" if time == "2" else "2")
    when = table.column("time", time, USUAL_TIME)
    others = [column for column in range(table.width) if column != when]
    with_unit = [i for i in others if rate_unit_of(table.name(i))]
    if rate is None and not table.matching(_USUAL_RATE) and len(with_unit or others) == 1:
        return when, (with_unit or others)[0]
    what = table.column("rate", rate, _USUAL_RATE)
    if what == when:
        raise fault(table.path, None, f"{table.label(when)} cannot hold both the time and the rate.", "rate")
    return when, what

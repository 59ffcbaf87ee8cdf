"""Lengths of time and instants from a table's cells."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.dtypes import StringDType

from netsim.core import limits
from netsim.core.errors import InputError
from netsim.core.units import DAY, LONGEST, SECOND, TIME_UNITS
from netsim.traces.numbers import plain_numbers
from netsim.traces.table import Table
from netsim.traces.tabular.cells import WITH_UNIT, is_missing, is_number
from netsim.traces.tabular.dates import ORDERS, Moment, Order, midnight, split_moment
from netsim.traces.tabular.headings import time_unit_of
from netsim.traces.tabular.text import fault, quoted

USUAL_TIME = ("time", "timestamp", "datetime", "date time", "date", "ts", "t", "epoch", "seconds")
_UNIT_NAMES = {
    TIME_UNITS[name]: name for name in ("ns", "µs", "ms", "seconds", "minutes", "hours", "days", "weeks")
}
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d[0-5]\d)?")
_SAMPLE = 200


class Instants(NamedTuple):
    columns: list[list[int | None]]
    """Nanoseconds from the file's own zero, which for dates is 1970. None where a cell is empty."""
    origin: int | None
    """The `origin` that was asked for, on the same scale."""
    dated: bool
    note: str
    """Such as 'in ms' or 'as dates, day first'."""


def durations(
    table: Table, columns: Sequence[int], unit: int | None, missing: str | None
) -> tuple[np.ndarray, str]:
    """These columns in nanoseconds, as floats, and a note of their unit. `missing` is as for `numbers`."""
    table, units, note = _units(table, columns, unit)
    return plain_numbers(table, columns, missing)[1] * units, note


def instants(
    table: Table,
    columns: Sequence[int],
    unit: int | None,
    order: Order | None,
    *,
    seconds_by_default: bool = False,
    any_unit: bool = False,
    origin: str | None = None,
    optional: int | None = None,
) -> Instants:
    """Columns of numbers or of dates, exactly. Only the column `optional` may have empty cells.

    `unit`, `order` and `origin` are the settings `unit`, `dates` and `origin`, which errors name.
    `any_unit` is for callers that need only the order of the rows.
    """
    for column in columns:
        for row, cell in enumerate(table.cells[:, column].tolist()):
            if is_missing(cell) and (cell or column != optional):
                fix = "Leave it empty for never." if column == optional else "Fill it in, or remove the row."
                raise table.fault(row, column, f"is missing. {fix}")
    sample = table.cells[:_SAMPLE, columns[0]].tolist()
    compact = unit is None and all(map(_COMPACT_DATE.fullmatch, sample))
    if compact or 2 * sum(is_number(_less_unit(cell)) for cell in sample) < len(sample):
        found = _dates(table, columns, order, origin)
        if unit is not None:
            raise fault(
                table.path, None, f"has dates in {table.label(columns[0])}. Leave `unit` out.", "unit"
            )
        return found
    if order:
        raise fault(
            table.path, None, f"has numbers in {table.label(columns[0])}. Leave `dates` out.", "dates"
        )
    bare, units, note = _units(table, columns, unit, SECOND if seconds_by_default or any_unit else None)
    texts, values = plain_numbers(bare, columns, None)
    if note.endswith("(default)") and not any_unit:
        _refuse_unlikely_seconds(table, columns[0], values[:, 0])
    units = np.broadcast_to(units, texts.shape)
    exact = [
        [None if text == "nan" else round(Decimal(text) * scale) for text, scale in zip(*pair, strict=True)]
        for pair in zip(texts.T.tolist(), units.T.tolist(), strict=True)
    ]
    return Instants(exact, None if origin is None else _numeric_origin(origin, int(units[0, 0])), False, note)


def elapsed(table: Table, column: int, times: Sequence[int | None], speedup: float = 1) -> np.ndarray:
    """Nanoseconds from the earliest of a full column of instants to each."""
    known = [time for time in times if time is not None]
    first, last = min(known), max(known)
    if last - first > LONGEST:
        cause = f"is over {limits.YEARS} years after {quoted(table.cells[known.index(first), column])}."
        raise table.fault(known.index(last), column, f"{cause} Check both, and `unit`.")
    if (last - first) / speedup > LONGEST:
        raise InputError(f"stretches {table.path.name} past the limit of {limits.YEARS} years", "speedup")
    since = np.array([time - first for time in known], dtype=np.int64)
    return since if speedup == 1 else np.rint(since / speedup).astype(np.int64)


def with_dates_joined(table: Table, column: int) -> Table:
    """If `column` holds times of day and another is called `date`, the table with both in `column`."""
    days, moment = table.matching(["date", "day"]), split_moment(table.cells[0, column])
    if len(days) != 1 or not moment or moment.day:
        return table
    cells = table.cells.copy()
    cells[:, column] = cells[:, days[0]] + " " + cells[:, column]
    return replace(table, cells=cells)


def _less_unit(cell: str) -> str:
    match = WITH_UNIT.fullmatch(cell)
    return match[1] if match else cell


def _units(
    table: Table, columns: Sequence[int], unit: int | None, default: int | None = None
) -> tuple[Table, np.ndarray, str]:
    """The table with bare numbers, the nanoseconds in each one's unit, and a note."""
    first = next(
        (cell for cell in table.cells[:, list(columns)].flat if not is_missing(cell) and cell != "0"), "0"
    )
    if is_number(_less_unit(first)) and not is_number(first):
        if unit:
            raise fault(
                table.path, None, f"has units in cells such as {quoted(first)}. Leave `unit` out.", "unit"
            )
        return *_units_in_cells(table, columns), "in the units of their cells"
    stated = [time_unit_of(table.name(column)) or 0 for column in columns]
    # Among many columns, a few that seem to state a unit are more likely names such as `client_s`.
    if unit and (all(stated) or len(columns) == 2):
        for column, own in zip(columns, stated, strict=True):
            if own not in (0, unit):
                cause = f"{table.label(column)} is in {_UNIT_NAMES[own]}. Leave `unit` out, or rename it."
                raise fault(table.path, None, cause, "unit")
    if all(stated):
        return (
            table,
            np.array(stated),
            "in " + " and ".join(dict.fromkeys(map(_UNIT_NAMES.__getitem__, stated))),
        )
    if unit:
        return table, np.array(unit), f"in {_UNIT_NAMES[unit]}"
    if default:
        return table, np.array(default), f"in {_UNIT_NAMES[default]} (default)"
    plain_numbers(table, columns, None)  # a cell that is no number is the better thing to report
    cause = f"does not say what unit {quoted(first)} is in. Set `unit` to ns, us, ms, s, min, h or day."
    raise fault(table.path, None, cause, "unit")


def _units_in_cells(table: Table, columns: Sequence[int]) -> tuple[Table, np.ndarray]:
    cells, units = table.cells.copy(), np.ones((len(table), len(columns)), dtype=np.int64)
    for place, column in enumerate(columns):
        texts = cells[:, column].tolist()
        for row, cell in enumerate(texts):
            if match := WITH_UNIT.fullmatch(cell):
                texts[row], units[row, place] = match[1], TIME_UNITS[match[2]]
            elif is_number(cell) and cell != "0":
                raise table.fault(row, column, "has no unit, though other cells have. Add one.")
        cells[:, column] = np.array(texts, dtype=StringDType())
    return replace(table, cells=cells), units


def _refuse_unlikely_seconds(table: Table, column: int, values: np.ndarray) -> None:
    least = values.min()
    if least >= 1e11:
        likely = "ms" if least < 1e14 else "us" if least < 1e17 else "ns"
        raise table.fault(
            0, column, f"is too large for seconds since 1970. Set `unit`, likely to {likely}.", "unit"
        )
    if least > 30_000 and values.max() < 60_000 and np.ptp(values) < 3660:
        cause = "could be seconds or a spreadsheet's date. Set `unit` to s, or to day for a date."
        raise table.fault(0, column, cause, "unit")


def _numeric_origin(origin: str, unit: int) -> int:
    """A number in the file's unit, a length of time, or a date if the file counts from 1970."""
    match = re.fullmatch(r"([+-]?\d+\.?\d*) ?(\D*)", origin)
    if match and (not match[2] or match[2] in TIME_UNITS):
        return round(Decimal(match[1]) * TIME_UNITS.get(match[2], unit))
    moment = _origin_moment(origin)
    return (midnight(moment.day, "day-first") or 0) + moment.clock


def _origin_moment(origin: str) -> Moment:
    moment = split_moment(origin)
    days = {midnight(moment.day, order) for order in ORDERS} if moment else {None}
    if not moment or len(days) > 1 or None in days:
        raise InputError(f"expected a time such as 2024-03-14 09:30:00, not {quoted(origin)}", "origin")
    return moment


def _dates(table: Table, columns: Sequence[int], order: Order | None, origin: str | None) -> Instants:
    by_column: list[list[str]] = table.cells[:, list(columns)].T.tolist()

    def wrong(cell: str, cause: str, key: str | tuple[()] = ()) -> InputError:
        row, place = min((cells.index(cell), place) for place, cells in enumerate(by_column) if cell in cells)
        return table.fault(row, columns[place], cause, key)

    moments: dict[str, Moment] = {}
    for cell in filter(None, dict.fromkeys(itertools.chain(*by_column))):
        moment = split_moment(cell)
        if not moment or all(midnight(moment.day, each) is None for each in ORDERS):
            raise wrong(
                cell, "is neither a number nor a date. Write dates as 2024-03-14 09:30:00, or with +01:00."
            )
        moments[cell] = moment
    first, model = next(iter(moments.items()))
    for cell, moment in moments.items():
        if moment.zoned != model.zoned or bool(moment.day) != bool(model.day):
            what = "time zone" if moment.zoned != model.zoned else "date"
            raise wrong(cell, f"and {quoted(first)} differ in having a {what}. Give every time one, or none.")
    start = None if origin is None else _origin_moment(origin)
    if start and (start.zoned != model.zoned or bool(start.day) != bool(model.day)):
        raise InputError(
            f"must have a date and a time zone just if {quoted(first)} in the file has", "origin"
        )

    days = {moment.day: cell for cell, moment in reversed(moments.items())}
    readings = {
        each: [midnight(day, each) for day in [*days, *([start.day] if start else [])]] for each in ORDERS
    }
    possible = [each for each in ORDERS if None not in readings[each] and order in (None, each)]
    if not possible:
        tried = order or max(ORDERS, key=lambda each: -readings[each].count(None))
        cell = [cell for day, cell in days.items() if midnight(day, tried) is None][-1]
        raise wrong(
            cell,
            f"is no date with the {tried.replace('-', ' ')}, as {'`dates` says' if order else 'others are'}.",
        )
    matters = readings["day-first"] != readings["month-first"]
    if order and not matters and not any(re.match(r"\d\d?[-/]\d", day) for day in days):
        raise fault(
            table.path,
            None,
            f"has dates such as {quoted(first)} that read one way. Leave `dates` out.",
            "dates",
        )
    # Only the gaps between times matter, so a log of one day reads the same either way.
    if len(possible) == 2 and len({(a or 0) - (b or 0) for a, b in zip(*readings.values(), strict=True)}) > 1:
        cell = [cell for day, cell in days.items() if midnight(day, ORDERS[0]) != midnight(day, ORDERS[1])][
            -1
        ]
        raise wrong(
            cell, "could have the day or the month first. Set `dates` to day-first or month-first.", "dates"
        )

    def value(moment: Moment) -> int:
        return (midnight(moment.day, possible[0]) or 0) + moment.clock

    values = {cell: value(moment) for cell, moment in moments.items()}
    if not model.day:
        if re.fullmatch(r"\d+:\d+", first):
            raise wrong(first, "could be hours and minutes, or minutes and seconds. Write all three.")
        for earlier, later in itertools.pairwise(by_column[0]):
            if values[earlier] - values[later] > DAY // 2:
                raise wrong(later, f"could be on the day after {quoted(earlier)}. Add the dates.")
    note = "as dates" if model.day else "as times of day"
    if matters and len(possible) == 1:
        note += f", {possible[0].replace('-', ' ')}"
    return Instants(
        [[values.get(cell) for cell in cells] for cells in by_column], start and value(start), True, note
    )

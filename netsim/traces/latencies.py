"""Measured delays: a column, a column for each client, a matrix, or the output of `ping`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.core import limits
from netsim.core.errors import InputError, suggest
from netsim.core.files import cached_read
from netsim.core.units import LONGEST, TIME_UNITS
from netsim.traces.numbers import has_row_labels
from netsim.traces.ping import Ping, parse_ping
from netsim.traces.requests import USUAL_CLIENT
from netsim.traces.table import Table, parse_table
from netsim.traces.tabular.cells import is_missing, is_value, is_word, natural
from netsim.traces.tabular.headings import stem, without_unit
from netsim.traces.tabular.layout import UnsureHeader
from netsim.traces.tabular.text import fault, listed, quoted, read_text
from netsim.traces.tabular.times import USUAL_TIME, durations, instants, with_dates_joined

_COUNTERS = ("", "#", "index", "sample", "seq", "icmp seq", "row")
_DELAY = re.compile(r"(?<![a-z])(?:rtt|latency|delay|ping|round.?trip)(?![a-z])", re.IGNORECASE)
_ROUND_TRIP = re.compile(r"(?<![a-z])(?:rtt|ping|round.?trip)(?![a-z])", re.IGNORECASE)
_STATISTIC = re.compile(r"\b(?:min|max|avg|mean|median|p9\d)\b")
_ZERO = re.compile(r"0[.,]?0*(?:[eE].*)?")
_SKIP = "Set `missing: skip` to leave such values out."


class Reading(NamedTuple):
    """The settings that say how to read a file, under the names that errors use."""

    unit: int | None
    round_trip: bool | None
    column: str | None
    client: str | None
    server: str | None
    header: bool | None
    skip: bool


@dataclass(frozen=True, eq=False)
class Latencies:
    names: Sequence[str]
    series: Sequence[np.ndarray]
    """For each name, its one-way delays in nanoseconds. Empty if all were missing."""
    note: str


def read_latencies(paths: Sequence[Path], how: Reading) -> Latencies:
    """One file; or several, each a client's or, with `server`, each the matrix at one time."""
    paths = sorted(paths, key=lambda path: natural(str(path)))
    parts = [_read(path, how, len(paths) > 1) for path in paths]
    names, series, note = parts[0].names, parts[0].series, parts[0].note
    if len(parts) > 1:
        note = f"{len(parts):,} files, the first of them {note}"
        for path, part in zip(paths, parts, strict=True):
            if how.server is not None and part.names != names:
                raise fault(path, None, f"has other nodes than {paths[0].name}. Narrow the pattern.")
            if how.server is None and len(part.series) > 1:
                raise fault(
                    path, None, "should hold one client's delays, as one of several files. Set `column`."
                )
        if how.server is None:
            names = [Path(path.name.removesuffix(".gz")).stem for path in paths]
            series = [part.series[0] for part in parts]
        else:
            series = [np.concatenate(own) for own in zip(*(part.series for part in parts), strict=True)]
    empty = [name for name, own in zip(names, series, strict=True) if not len(own)]
    if len(empty) == len(names):
        raise fault(paths[0], None, "has no delay that is not missing.")
    if empty:
        note += f"; left out for want of a value: {listed(empty, 'client')}"
    kept = [(name, own) for name, own in zip(names, series, strict=True) if len(own)]
    return Latencies([name for name, _ in kept], [own for _, own in kept], note)


@cached_read
def _read(path: Path, how: Reading, one_of_several: bool) -> Latencies:
    text, notes = read_text(path)
    if ping := parse_ping(text):
        return _from_ping(path, ping, how, one_of_several)
    known = [
        *USUAL_TIME,
        how.client or "client",
        *([how.column] if how.column else ["rtt", "latency", "delay"]),
    ]
    try:
        table = parse_table(
            path, text, notes, known, several=bool(how.server or how.client), header=how.header
        )
    except UnsureHeader as error:
        if how.server is None:
            raise InputError(f"{error.cause} Set `header` to true or false.", "header") from None
        table = parse_table(path, text, notes, several=True, header=False)
        if len(table) != table.width:  # a matrix is square, which settles it
            table = parse_table(path, text, notes, several=True, header=True)
    return _from_series(table, how) if how.server is None else _from_matrix(table, how, how.server)


def _from_ping(path: Path, ping: Ping, how: Reading, one_of_several: bool) -> Latencies:
    agreeing = {"unit": TIME_UNITS["ms"], "round_trip": True}
    for key in ("unit", "round_trip", "column", "client", "server", "header"):
        if getattr(how, key) not in (None, agreeing.get(key)):
            raise fault(path, None, f"is the output of ping: round trips in ms. Leave `{key}` out.", key)
    if not ping.round_trips and not (how.skip and one_of_several):
        fix = (
            "Set `missing: skip` to leave the file out." if one_of_several else "Measure a host that answers."
        )
        raise fault(path, None, f"is the output of ping with no reply at all, so it holds no delay. {fix}")
    note = f"{path.name}: ping output, {len(ping.round_trips):,} round trips, halved"
    if ping.sent and ping.sent > len(ping.round_trips):
        note += (
            f"; {ping.sent - len(ping.round_trips):,} of {ping.sent:,} got no reply, which `loss` can model"
        )
    delays = np.minimum(np.array(ping.round_trips) * TIME_UNITS["ms"] / 2, LONGEST)
    return Latencies([path.stem], [np.rint(delays).astype(np.int64)], note)


def _from_series(table: Table, how: Reading) -> Latencies:
    if how.column is None and _is_matrix(table):
        cause = "is a matrix of delays between nodes. Set `server` to a row's name, or its number from 0."
        raise fault(table.path, None, cause, "server")
    named = how.client or (table.width > 1 and table.matching(USUAL_CLIENT))
    owner = table.column("client", how.client, USUAL_CLIENT) if named else None
    columns = [table.column("column", how.column)] if how.column else _delay_columns(table, owner)
    if owner in columns:
        raise fault(
            table.path, None, f"{table.label(columns[0])} cannot hold both clients and delays.", "column"
        )
    table, order = _in_time_order(table, columns)
    values, reading = _delays(table, columns, how, None)
    if len(columns) + (owner is not None) + bool(order) < table.width:
        unused = [table.label(i) for i in range(table.width) if i not in columns and i != owner]
        order += f"; no delays taken from {', '.join(unused[:4])}{', ...' * (len(unused) > 4)}"
    if owner is None:
        names = [without_unit(table.name(column)) or str(column + 1) for column in columns]
        series = list(values.T)
        what = table.label(columns[0]) if len(columns) == 1 else f"{len(columns):,} columns, one a client,"
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise fault(table.path, None, f"has two columns called {quoted(twice)}. Rename one.")
    else:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(table.texts(owner)):
            rows.setdefault(name, []).append(row)
        names = sorted(rows, key=natural)
        series = [values[rows[name], 0] for name in names]
        what = f"{table.label(columns[0])}, for the {len(names):,} clients in {table.label(owner)},"
    return Latencies(names, [_present(own) for own in series], f"{table.describe()}: {what} {reading}{order}")


def _delay_columns(table: Table, owner: int | None) -> list[int]:
    """The columns that hold delays, when the user has not said."""
    if table.width == 1:
        return [0]
    columns = [column for column in range(table.width) if column != owner]
    if table.names:
        others = {*USUAL_TIME, *_COUNTERS}
        columns = [i for i in columns if stem(table.name(i)) not in others and not _is_text(table, i)]
        columns = [i for i in columns if _DELAY.search(table.name(i))] or columns
    elif text := [column for column in columns if _is_text(table, column)]:
        fix = "Set `column` to the position of the delays, and `client` to that of any names."
        raise table.fault(0, text[0], f"is not a delay. {fix}", "column")
    summaries = any(_STATISTIC.search(stem(table.name(column))) for column in columns)
    if not columns or (len(columns) > 1 and (owner is not None or summaries)):
        cause = f"set `column` to the one with the delays. {suggest('', table.names or ())}"
        raise fault(table.path, None, cause, "column")
    if len(columns) > 1 and _counts_up(table.cells[:, columns[0]].tolist()):
        cause = f"{table.label(columns[0])} only rises. If it is a time, call it `time`, or set `column`."
        raise fault(table.path, None, cause, "column")
    return columns


def _is_text(table: Table, column: int) -> bool:
    cells = table.cells[:50, column].tolist()
    return any(map(is_word, cells)) and not any(map(is_value, cells))


def _counts_up(cells: list[str]) -> bool:
    try:
        values = np.array([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return False
    return len(values) >= 8 and bool((np.diff(values) > 0).all())


def _in_time_order(table: Table, columns: list[int]) -> tuple[Table, str]:
    clocks = [
        column for column in table.matching(["time"]) or table.matching(USUAL_TIME) if column not in columns
    ]
    if len(clocks) != 1:
        return table, ""
    try:
        read = instants(with_dates_joined(table, clocks[0]), clocks, None, None, any_unit=True)
    except InputError:
        return table, f"; in the file's order, since {table.label(clocks[0])} gives no certain one"
    rows = sorted(range(len(table)), key=lambda row: read.columns[0][row] or 0)
    return table.take(np.array(rows)), f"; in the order of {table.label(clocks[0])}"


def _is_matrix(table: Table) -> bool:
    square = table.cells[:, int(has_row_labels(table)) :]
    if len(square) < 2 or square.shape[0] != square.shape[1]:
        return False
    zeros = sum(is_missing(cell) or bool(_ZERO.fullmatch(cell)) for cell in square.diagonal())
    return 2 * zeros > len(square)  # in a measured matrix, some nodes have a delay to themselves


def _from_matrix(table: Table, how: Reading, server: str) -> Latencies:
    first = int(has_row_labels(table))
    size = table.width - first
    if len(table) != size or size < 2:
        raise fault(
            table.path, None, f"has {len(table):,} rows of {size:,}, so it is no square matrix.", "server"
        )
    labels = table.texts(0) if first else None
    names = list(table.names[first:] if table.names else labels or map(str, range(size)))
    if labels and sorted(labels) != sorted(names):
        odd = min(set(labels) ^ set(names) or labels)
        raise fault(
            table.path, None, f"must name the same nodes in rows and columns, but {quoted(odd)} differs."
        )
    if server not in names and server.isdecimal() and len(server) < 10 and int(server) < size:
        server = (labels or names)[int(server)]
    if names.count(server) != 1:
        hint = suggest(server, names) if labels or table.names else f"Its rows are numbered 0 to {size - 1}."
        raise fault(table.path, None, f"has no single node {quoted(server)}. {hint}", "server")
    row = (labels or names).index(server)
    others = [place for place, name in enumerate(names) if name != server]
    values, reading = _delays(table, [first + place for place in others], how, row)
    note = f"{table.describe()}: a matrix of {size:,} nodes; row {quoted(server)} {reading}"
    return Latencies([names[place] for place in others], [_present(own) for own in values.T], note)


def _delays(table: Table, columns: list[int], how: Reading, matrix_row: int | None) -> tuple[np.ndarray, str]:
    """One-way delays in nanoseconds, NaN where missing, and a note of how they were read."""
    values, note = durations(table, columns, how.unit, None)
    if matrix_row is not None:
        table, values = table.take(slice(matrix_row, matrix_row + 1)), values[[matrix_row]]
    if how.round_trip is None:
        for name in (table.path.name, *map(table.name, columns)):
            if _ROUND_TRIP.search(name):
                cause = f"{quoted(name)} suggests round trips. Set `round_trip`: true halves them."
                raise fault(table.path, None, cause, "round_trip")
    gaps = np.isnan(values) | (values < 0 if matrix_row is None else values <= 0)
    if gaps.any() and not how.skip:
        row, place = np.argwhere(gaps)[0]
        why = (
            "is missing."
            if np.isnan(values[row, place])
            else "is no delay between two nodes, so it counts as missing."
        )
        raise table.fault(row, columns[place], f"{why} {_SKIP}", "missing")
    if (values > LONGEST).any():
        row, place = np.argwhere(values > LONGEST)[0]
        raise table.fault(row, columns[place], f"is over {limits.YEARS} years. Check it, and `unit`.")
    note += ", round trips, halved" if how.round_trip else ", one way"
    if gaps.any():
        note += f"; {gaps.sum():,} missing values skipped"
    return np.where(gaps, np.nan, values / (2 if how.round_trip else 1)), note


def _present(values: np.ndarray) -> np.ndarray:
    return np.rint(values[~np.isnan(values)]).astype(np.int64)

"""A log of requests: who asked, and when."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from netsim.core.files import cached_read
from netsim.traces.table import Table, parse_table
from netsim.traces.tabular.dates import Order
from netsim.traces.tabular.text import fault, lines_of, quoted, read_text
from netsim.traces.tabular.times import USUAL_TIME, elapsed, instants, with_dates_joined

USUAL_CLIENT = (
    "client",
    "client id",
    "host",
    "hostname",
    "user",
    "user id",
    "userid",
    "device",
    "node",
    "ip",
)
_ACCESS_LINE = re.compile(r'\s*(\S+) \S+ (\S+) \[(\d\d/\w{3}/\d{4}:[^\]]+)\] "')


@dataclass(frozen=True, eq=False)
class Requests:
    times: np.ndarray
    """Nanoseconds from the first, never falling. Ties keep the file's order."""
    clients: np.ndarray
    """Numbered by first request."""
    names: Sequence[str]
    note: str


@cached_read
def read_requests(
    path: Path, client: str | None, time: str | None, unit: int | None, order: Order | None, speedup: float
) -> Requests:
    text, notes = read_text(path)
    if _ACCESS_LINE.match(text):
        table, client = _access_log(path, text, notes), client or "host"
    else:
        known = [*([client] if client else USUAL_CLIENT), *([time] if time else USUAL_TIME)]
        table = parse_table(path, text, notes, known, several=True)
    who, when = table.column("client", client, USUAL_CLIENT), table.column("time", time, USUAL_TIME)
    if who == when:
        raise fault(path, None, f"{table.label(who)} cannot hold both the client and the time.", "client")
    table = with_dates_joined(table, when)
    read = instants(table, [when], unit, order, seconds_by_default=True)
    times = elapsed(table, when, read.columns[0], speedup)
    rows = times.argsort(kind="stable")
    names, numbers = table.texts(who), dict[str, int]()
    clients = np.array(
        [numbers.setdefault(names[row], len(numbers)) for row in rows.tolist()], dtype=np.int64
    )
    note = f"{table.describe()}: clients in {table.label(who)}, times in {table.label(when)} {read.note}"
    if (np.diff(times) < 0).any():
        note += ", sorted by time"
    return Requests(times[rows], clients, tuple(numbers), note)


def _access_log(path: Path, text: str, notes: list[str]) -> Table:
    """The Common Log Format of Apache and nginx, and formats that extend it."""
    rows, lines = [], []
    for number, line in enumerate(lines_of(text), 1):
        if match := _ACCESS_LINE.match(line):
            rows.append(match.groups())
            lines.append(number)
        elif line.strip():
            raise fault(path, number, f"{quoted(line)} is not in the Common Log Format. Remove the line.")
    cells = np.array(rows, dtype=StringDType())
    return Table(path, ("host", "user", "time"), cells, np.array(lines), [*notes, "Common Log Format"])

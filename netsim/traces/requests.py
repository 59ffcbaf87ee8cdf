"""A log of requests: who asked, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.core.errors import InputError
from netsim.core.files import cached_read
from netsim.core.settings import Doubt
from netsim.traces.access_logs import open_access_log, usual_client
from netsim.traces.log_columns import USUAL_CLIENT, Ports, client_column, time_column, without_ports
from netsim.traces.names import alike_names
from netsim.traces.table import open_table
from netsim.traces.tabular.arrow import Column, give_back, pa, pc, thrifty
from netsim.traces.tabular.columns import Opening
from netsim.traces.tabular.dates import Order
from netsim.traces.tabular.document import Document, Form
from netsim.traces.tabular.text import fault, quoted
from netsim.traces.times import USUAL_TIME, date_beside, elapsed, instants, with_dates_joined

_NAMES_COMPARED = 10_000
_ROW_BYTES = 30


class LogKeys(NamedTuple):
    """The settings that say how to read a log."""

    client: str | None
    time: str | None
    unit: int | None
    dates: Order | None
    ports: Ports | None
    speedup: float
    form: Form


@dataclass(frozen=True, eq=False)
class Requests:
    """A request log: when each request came, and whose it was."""

    times: np.ndarray
    """Nanoseconds from the first, never falling. Ties keep the file's order."""
    clients: np.ndarray
    """Numbered by first request."""
    names: Column
    notes: Sequence[str]


class _Unsorted(NamedTuple):
    times: np.ndarray
    codes: np.ndarray
    names: Column
    note: str
    doubts: list[str]


@cached_read
@thrifty()
def read_requests(path: Path, keys: LogKeys) -> Requests:
    """A table in any format, or a web server's log. Only the columns that are needed are held."""
    times, clients, names, note, doubts = _read(path, keys)
    give_back()
    if (times[1:] < times[:-1]).any():
        rows = times.argsort(kind="stable")
        clients, times = clients[rows], times[rows]
        note += ", sorted by time"
        by_first_request = pc.unique(pa.array(clients)).to_numpy()
        clients, names = by_first_request.argsort().astype(np.int32)[clients], names.take(by_first_request)
    doubts += alike_names(names[:_NAMES_COMPARED].to_pylist(), "clients")
    return Requests(times, clients, names, [note, *doubts])


def _read(path: Path, keys: LogKeys) -> _Unsorted:
    opening, who, when = _open(Document(path, keys.form), keys)
    table = opening.whole([who, when, *(date_beside(opening.start, when) or ())], _ROW_BYTES)
    table, ports, doubts = without_ports(table, who, keys.ports)
    codes, names = table.coded(who)
    if len(names) == 1 < len(table) and table.width > 2 and keys.client is None:
        cause = f"every request is by {quoted(names[0].as_py())}, in {table.label(who)}."
        doubts.append(Doubt(f"{cause} Set `client` to the column that says who asked."))
    table = with_dates_joined(table, when)
    table = replace(table, columns={when: table.columns[when]})
    give_back()
    read = instants(table, [when], keys.unit, keys.dates, seconds_by_default=True)
    note = (
        f"{table.describe()}: clients in {table.label(who)}{ports}, times in {table.label(when)} {read.note}"
    )
    return _Unsorted(elapsed(table, when, read.columns[0], keys.speedup), codes, names, note, doubts)


@cached_read
@thrifty()
def read_anonymous(path: Path, keys: LogKeys) -> Requests:
    """A log that says only when each request came. It has no clients and no names."""
    document = Document(path, keys.form)
    known = [keys.time] if keys.time else USUAL_TIME
    opening = open_access_log(document) or open_table(document, known)
    when = time_column(opening.start, keys.time)
    table = opening.whole([when, *(date_beside(opening.start, when) or ())], _ROW_BYTES)
    table = with_dates_joined(table, when)
    read = instants(table, [when], keys.unit, keys.dates, seconds_by_default=True)
    times = np.sort(elapsed(table, when, read.columns[0], keys.speedup))
    note = f"{table.describe()}: times in {table.label(when)} {read.note}"
    return Requests(times, np.empty(0, np.int32), pa.array([], pa.string()), [note])


def _open(document: Document, keys: LogKeys) -> tuple[Opening, int, int]:
    """The log, and its columns of clients and of times."""
    client, time = keys.client, keys.time
    if opening := open_access_log(document):
        client = client or usual_client(opening.start)
    else:
        known = [*([client] if client else USUAL_CLIENT), *([time] if time else USUAL_TIME)]
        opening = open_table(document, known, several=True)
    start = opening.start
    try:
        who = client_column(start, client)
    except InputError as error:
        hint = "" if client else " If the log does not say who asked, set `anonymous: true`."
        raise InputError(error.cause + hint, error.key) from None
    when = time_column(start, time)
    if who == when:
        raise fault(
            start.path, None, f"{start.label(who)} cannot hold both the client and the time.", "client"
        )
    return opening, who, when

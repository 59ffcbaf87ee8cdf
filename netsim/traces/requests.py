"""A log of requests: who asked, and when."""

import re
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from netsim.core.errors import InputError
from netsim.core.files import cached_read
from netsim.core.settings import Doubt
from netsim.traces.access_logs import open_access_log, usual_client
from netsim.traces.table import Table, open_table
from netsim.traces.tabular.arrow import Column, chunks, give_back, joined, pa, pc, thrifty
from netsim.traces.tabular.columns import Opening
from netsim.traces.tabular.dates import Order
from netsim.traces.tabular.document import Document, Form
from netsim.traces.tabular.headings import plain
from netsim.traces.tabular.text import fault, quoted
from netsim.traces.times import USUAL_TIME, date_beside, elapsed, instants, with_dates_joined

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
# As servers call them. They match without regard to dashes, and under any nested key.
_SERVERS_CLIENT = {"cip", "clientip", "clientaddr", "clienthost", "remoteaddr", "remoteip", "remotehost"}
_SERVERS_TIME = {"timestamp", "timelocal", "timeiso8601", "msec", "startutc", "edgestarttimestamp"}
_WITH_PORT = re.compile(r"(?:\d+(?:\.\d+){3}|\[[0-9a-fA-F:.]+\]):\d{1,5}")
_FIRST_PASSING_PORT = 32768  # systems give a new connection one from here on
_NAMES_COMPARED = 10_000
_ROW_BYTES = 30

Ports = Literal["drop", "keep"]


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
    return Requests(times, clients, names, [note, *doubts, *_alike_names(names)])


def _alike_names(names: Column) -> Iterator[str]:
    """A warning if two clients' names differ only as a slip of the hand would make them."""
    seen: dict[str, str] = {}
    for name in names[:_NAMES_COMPARED].to_pylist():
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            yield Doubt(f"{quoted(other)} and {quoted(name)} count as two clients.")
            return


def _read(path: Path, keys: LogKeys) -> _Unsorted:
    opening, who, when = _open(Document(path, keys.form), keys)
    table = opening.whole([who, when, *(date_beside(opening.start, when) or ())], _ROW_BYTES)
    table, ports, doubts = _without_ports(table, who, keys.ports)
    codes, names = table.coded(who)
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
    when = _time_column(opening.start, keys.time)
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
        who = _client_column(start, client)
    except InputError as error:
        hint = "" if client else " If the log does not say who asked, set `anonymous: true`."
        raise InputError(error.cause + hint, error.key) from None
    when = _time_column(start, time)
    if who == when:
        raise fault(
            start.path, None, f"{start.label(who)} cannot hold both the client and the time.", "client"
        )
    return opening, who, when


def _time_column(table: Table, given: str | None) -> int:
    own = [] if given or table.matching(USUAL_TIME) else _called(table, _SERVERS_TIME)
    return own[0] if len(own) == 1 else table.column("time", given, USUAL_TIME)


def _client_column(table: Table, given: str | None) -> int:
    addresses, usual = _called(table, _SERVERS_CLIENT), table.matching(USUAL_CLIENT)
    if given is None and addresses and not usual:
        return table.column("client", None, [table.name(column) for column in addresses[:1]])
    column = table.column("client", given, USUAL_CLIENT)
    if given is None and addresses and plain(table.name(column)) in ("host", "hostname", "node"):
        cause = f"{table.label(column)} could name the server, beside {table.label(addresses[0])}."
        raise fault(
            table.path, None, f"{cause} Set `client`. {table.choices([*addresses, column])}", "client"
        )
    return column


def _called(table: Table, names: set[str]) -> list[int]:
    bare = (re.sub(r"[\W_]", "", name.rpartition(".")[2].lower()) for name in table.names or ())
    return [column for column, name in enumerate(bare) if name in names]


def _without_ports(table: Table, column: int, ports: Ports | None) -> tuple[Table, str, list[str]]:
    """A balancer logs `address:port`, with a new port for each connection; services on one host keep theirs.

    Returns the table, a remark on its column of clients, and any doubt.
    """
    sample = table.head(column, 2000)
    found = [cell for cell in sample if _WITH_PORT.fullmatch(cell)]
    if ports is None and 2 * len(found) > len(sample):
        names = set(found)
        passing = statistics.median(int(name.rpartition(":")[2]) for name in names) >= _FIRST_PASSING_PORT
        shared = len({name.rpartition(":")[0] for name in names}) < len(names)
        if (shared and 2 * len(names) > len(found)) or (passing and (shared or len(table) > len(sample))):
            ports = "drop"
        elif shared:
            cause = f"names such as {quoted(found[0])} hold ports, and each counts as a client."
            return table, "", [Doubt(f"{cause} Set `ports` to drop or keep.")]
    if ports != "drop":
        return table, "", []
    bare = (
        pc.replace_substring_regex(chunk, r"^\[?(.+?)\]?:\d+$", r"\1")
        for _, chunk in chunks(table.columns[column])
    )
    return table.with_column(column, joined(list(bare))), " without their ports", []

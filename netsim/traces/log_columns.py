"""Which columns of a log say who asked and when, as servers and people name them."""

import re
import statistics
from typing import Literal

import numpy as np

from netsim.core.errors import InputError
from netsim.core.settings import Doubt
from netsim.traces.table import Table
from netsim.traces.tabular.arrow import chunks, joined, pc
from netsim.traces.tabular.cells import is_instant, is_missing, is_number
from netsim.traces.tabular.headings import plain, words
from netsim.traces.tabular.text import fault, quoted
from netsim.traces.times import USUAL_TIME, date_beside, time_ranks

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
_SERVERS_CLIENT = re.compile("cip|(?:client|remote|src|source)(?:ip|addr|address)|(?:client|remote)host")
_SERVERS_TIME = re.compile("timestamp|timelocal|timeiso8601|msec|startutc|edgestarttimestamp")
_WITH_PORT = re.compile(r"(?:\d+(?:\.\d+){3}|\[[0-9a-fA-F:.]+\]):\d{1,5}")
_FIRST_PASSING_PORT = 32768  # systems give a new connection one from here on
_SAMPLE = 2000

Ports = Literal["drop", "keep"]


def time_column(table: Table, given: str | None) -> int:
    """The column of the requests' times. `given` is the setting `time`."""
    if given is not None:
        return table.column("time", given)
    if table.width == 1 or (table.width == 2 and not table.names and date_beside(table, 1)):
        return table.width - 1
    own = [] if table.matching(USUAL_TIME) else _called(table, _SERVERS_TIME)
    column = own[0] if len(own) == 1 else table.column("time", None, USUAL_TIME)
    start = table.take(slice(_SAMPLE))
    if is_number(first := table.cell(0, column)) and not is_instant(first) and not _in_order(start, column):
        for other in range(table.width):
            if _could_be_starts(start, other):
                cause = f"{table.label(column)} could be a duration, beside {table.label(other)}."
                raise fault(table.path, None, f"{cause} Set `time`. {table.choices([other, column])}", "time")
    return column


def _in_order(table: Table, column: int) -> bool:
    """Whether it holds times that nearly all go one way, as a server writes them."""
    try:
        steps = np.diff(time_ranks(table, column))
    except InputError:
        return False
    fewer, more = sorted([int((steps > 0).sum()), int((steps < 0).sum())])
    return more > 4 * fewer


def _could_be_starts(table: Table, column: int) -> bool:
    """Whether it could say when each request came, unlike a long id or the day on which its user joined."""
    cells = table.head(column)
    if not is_instant(cells[0]) or "id" in words(table.name(column)):
        return False
    named = column in _called(table, _SERVERS_TIME)
    return (named or 2 * len(set(cells)) > len(cells)) and _in_order(table, column)


def client_column(table: Table, given: str | None) -> int:
    """The column that says who asked. `given` is the setting `client`."""
    addresses = _called(table, _SERVERS_CLIENT)
    if given is not None or not addresses:
        return table.column("client", given, USUAL_CLIENT)
    # A server leaves the user's name empty for those who have not signed in.
    if all(all(map(is_missing, table.head(column))) for column in table.matching(USUAL_CLIENT)):
        return addresses[0]
    column = table.column("client", None, USUAL_CLIENT)
    names, senders = (table.head(each, _SAMPLE) for each in (column, addresses[0]))
    if any(name in ("", "-") for name in names):
        cause = f"{table.label(column)} names nobody in some rows, unlike {table.label(addresses[0])}."
    elif plain(table.name(column)) in ("host", "hostname", "node") and 2 * len({*names}) <= len({*senders}):
        cause = f"{table.label(column)} could name the server, beside {table.label(addresses[0])}."
    else:
        return column
    raise fault(table.path, None, f"{cause} Set `client`. {table.choices([*addresses, column])}", "client")


def _called(table: Table, names: re.Pattern[str]) -> list[int]:
    bare = (re.sub(r"[\W_]", "", name.rpartition(".")[2].lower()) for name in table.names or ())
    return [column for column, name in enumerate(bare) if names.fullmatch(name)]


def without_ports(table: Table, column: int, ports: Ports | None) -> tuple[Table, str, list[str]]:
    """A balancer logs `address:port`, with a new port for each connection; services on one host keep theirs.

    Returns the table, a remark on its column of clients, and any doubt.
    """
    sample = table.head(column, _SAMPLE)
    found = [cell for cell in sample if _WITH_PORT.fullmatch(cell)]
    if ports is None and 2 * len(found) > len(sample):
        names = set(found)
        passing = statistics.median(int(name.rpartition(":")[2]) for name in names) >= _FIRST_PASSING_PORT
        shared = len({name.rpartition(":")[0] for name in names}) < len(names)
        last = table.columns[column][-min(_SAMPLE, (len(table) + 1) // 2) :].to_pylist()
        first = set(found[: (len(found) + 1) // 2])
        lasting = 2 * len(first.intersection(last)) > len(first)  # a connection does not outlast the log
        seldom_repeat = 2 * len(names) > len(found)
        if not lasting and ((shared and seldom_repeat) or (passing and (shared or len(table) > len(sample)))):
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

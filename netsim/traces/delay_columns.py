"""Which columns of a table hold delays, and whether they are round trips.

A column is taken if its name says so, or if it is the only candidate. Several are taken as one for each
client only if nothing in their names or their values says that they measure different things.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.core.errors import InputError
from netsim.core.units import SECOND, TIME_UNITS
from netsim.traces.numbers import is_index
from netsim.traces.table import Table
from netsim.traces.tabular.cells import is_instant, is_missing, is_number, is_value, is_word
from netsim.traces.tabular.headings import plain, rate_unit_of, stem, time_unit_of, without_unit, words
from netsim.traces.tabular.text import fault
from netsim.traces.times import USUAL_TIME

_NO_DELAYS = {*USUAL_TIME, "", "#", "index", "sample", "seq", "icmp seq", "row", "unnamed: 0"}
_STATISTICS = "min|max|avg|average|mean|median|std|stdev|stddev|mdev|var|p50|p9[0-9]+"
_PING = rf"(?:{_STATISTICS}|icmp|tcp|udp|http)?pings?(?:{_STATISTICS}|ms|s|time|loss|delay|latency)?"
_RTT = rf"(?:{_STATISTICS}|icmp|tcp|udp|http|s|last|base)?rtts?(?:{_STATISTICS}|[mun]?s|time)?"
_ROUND_TRIP = re.compile(rf"\b(?:{_RTT}|rt tms|{_PING}|round ?trips?)\b")  # RTTms is parted as RT and Tms
_ONE_WAY = re.compile(r"\b(?:latency|delay)\b")
_ORDINARY_WORD = re.compile(r"(?:p|m|ee|sha|ty|grou|k[öo]|scra|develo|loo|sco|[pw]i|hel|esca)ping")
_RESPONSE = re.compile(r"\b(?:resp(?:onse)? ?time|time taken|owd|ttfb)\b")
_STATISTIC = re.compile(rf"(?:\b|ping|rtt)(?:{_STATISTICS})(?:\b|ping|rtt)")
_OTHER_MEASURE = re.compile(
    r"\b(?:status|code|bytes?|size|length|len|count|total|number|ttl|hops?|port$|loss|lost|sent|received|jitter"
    r"|errors?|retries|retransmits|success|packets?|requests?|seq|sequence|id|speed|rate|bitrate|bandwidth"
    r"|throughput|download|upload|cwnd|lng|latitude|longitude|altitude|distance|km|rssi|rsrp|rsrq|snr"
    r"|sinr|cqi|signal|cpu|memory|mem|load|temp|temperature|humidity|battery|percent|pct|score|price|cost"
    r"|weight|year|month|day|hour|minute|step|epoch|iteration|timestamp|users|threads|queue"
    r"|attempts?|connections|sessions|concurrency|version|channel|frequency|power|voltage|quality|level)\b"
)
_NEVER_A_DELAY = re.compile(
    r"(?:\b|ping)(?:loss|lost|count|jitter|status|code|size|bytes|speed|throughput|bandwidth)\b"
)
_TIMED = re.compile(r"\b(?:time|total|load)\b")
_A_MEASURE = re.compile(
    r"\b(?:wait|took|duration|elapsed|value|millis|zeit|dauer|temps|tiempo|latenz|latence)\b"
)
_HTTP_STATUSES = {200, 201, 204, 206, 301, 302, 304, 400, 401, 403, 404, 429, 500, 502, 503, 504}
_MOST_UNLIKE = 100  # the ratio of two clients' median delays
_USUAL_DELAYS = (50 * TIME_UNITS["us"], SECOND)  # from a switch to a satellite


class Chosen(NamedTuple):
    """The columns that seem to hold delays."""

    columns: list[int]
    question: str | None = None
    """What speaks against taking each for a client, and the fix. Clients with these names answer it."""


def suggests_round_trips(names: Sequence[str]) -> str | None:
    """The first of these names that speaks of round trips, as `AdelaidePing` and `PINGAVG` do."""
    if all("ping" in _ORDINARY_WORD.sub("", name.lower()) for name in names):
        return names[0]
    return next((name for name in names if _ROUND_TRIP.search(_spelt(name))), None)


def all_columns(table: Table, owner: int | None) -> list[int]:
    """The columns that could hold delays: not those of times, counters or text, nor `owner`."""
    columns = [i for i in range(table.width) if i != owner and not _is_text(table, i)]
    return [i for i in columns if not table.names or stem(table.name(i)) not in _NO_DELAYS]


def delay_columns(table: Table, owner: int | None, unit: int | None) -> Chosen:
    """The columns that hold delays, when the user has not said. `owner` is that of the clients' names."""
    if table.width == 1:
        return Chosen([0])
    columns = all_columns(table, owner)
    if not table.names and (text := [i for i in range(table.width) if i != owner and i not in columns]):
        fix = "Set `column` to the position of the delays, and `client` to that of any names."
        raise table.fault(0, text[0], f"is not a delay. {fix}", "column")
    for pattern in (_is_delay, _RESPONSE.search):
        if named := [i for i in columns if pattern(_spelt(table.name(i)))]:
            columns = named
            break
    if not columns or (len(columns) > 1 and owner is not None):
        raise _ask_for_one(table, "no one column is known to hold the delays.")
    if len(columns) == 1:
        if _is_other_measure(table.name(columns[0])):
            raise _ask_for_one(table, f"{table.label(columns[0])} seems to hold something other than delays.")
        return Chosen(columns)
    why = _odd_name(table, columns) or _odd_values(table, columns, unit)
    fix = "Set `column` to the one with the delays, or to a list with one for each client, or to all."
    return Chosen(columns, why and f"{why} {fix} {table.choices()}")


def plainly_clients(table: Table, columns: Sequence[int]) -> bool:
    """Whether the names show, and not only allow, that these columns are one measure for several clients."""
    names = [table.name(column) for column in columns]
    return _is_family(table, columns) or all(_is_delay(_spelt(name)) for name in names)


def _ask_for_one(table: Table, why: str) -> InputError:
    return fault(
        table.path, None, f"{why} Set `column` to the one with the delays. {table.choices()}", "column"
    )


def _is_never_a_delay(name: str) -> bool:
    return bool(_NEVER_A_DELAY.search(_spelt(name)) or "%" in name or rate_unit_of(name))


def _is_other_measure(name: str) -> bool:
    """Whether the only candidate measures something else, as `ttl` does and `request_time` does not."""
    spelt = _spelt(name)
    timed = _is_delay(spelt) or time_unit_of(name) or _A_MEASURE.search(spelt) or _TIMED.search(spelt)
    return _is_never_a_delay(name) or bool(_OTHER_MEASURE.search(spelt) and not timed)


def _spelt(name: str) -> str:
    return " ".join(words(name))


def _is_delay(spelt: str) -> bool:
    return bool(_ROUND_TRIP.search(spelt) or _ONE_WAY.search(spelt))


def _is_text(table: Table, column: int) -> bool:
    cells = table.head(column, 50)
    return any(map(is_word, cells)) and not any(map(is_value, cells))


def _is_family(table: Table, columns: Sequence[int]) -> bool:
    """Whether the names differ only in a number or a last letter, as `node1` and `node2` do."""
    patterns = {re.sub(r"\d+|\b\w$", "0", plain(without_unit(table.name(column)))) for column in columns}
    return bool(table.names) and len(patterns) == 1 and len(columns) > 1


def _odd_name(table: Table, columns: Sequence[int]) -> str | None:
    """Why the names say that these are not all delays."""
    family = _is_family(table, columns)
    for column in columns:
        name = table.name(column)
        spelt = re.sub(r"(?<=\bp) ", "", _spelt(without_unit(name)))
        counted_up_to = family and len(columns) >= 50  # so p50 is a peer
        if (_STATISTIC.search(spelt) and not counted_up_to) or re.fullmatch(r"[\d.]+ ?(?:%|th)", name):
            return f"{table.label(column)} seems to be a statistic, not a client."
        if not family and (_OTHER_MEASURE.search(_spelt(name)) or _is_never_a_delay(name)):
            return f"{table.label(column)} seems to hold something other than delays."
    if len(table.matching(["lat", "lon"])) == 2 and set(table.matching(["lon"])) <= set(columns):
        return "two columns seem to hold coordinates."
    measured = [column for column in columns if _A_MEASURE.search(_spelt(table.name(column)))]
    if 0 < len(measured) < len(columns):
        return f"{table.label(measured[0])} is named after a measure, not a client."
    timed = [column for column in columns if time_unit_of(table.name(column))]
    if 0 < len(timed) < len(columns) and not family and not all(table.name(i).endswith("_s") for i in timed):
        return f"{table.label(timed[0])} has a unit of time, and other columns have none."
    return None


def _odd_values(table: Table, columns: Sequence[int], unit: int | None) -> str | None:
    """Why the first values say that these columns are not one measure for several clients."""
    cells = {column: [cell for cell in table.head(column) if not is_missing(cell)] for column in columns}
    values = {column: _rough(own) for column, own in cells.items() if own and all(map(is_number, own))}
    if dated := [i for i, own in cells.items() if own and not own[0].isdecimal() and is_instant(own[0])]:
        return f"{table.label(dated[0])} seems to hold times."
    if plainly_clients(table, columns):
        return None
    if (first := values.get(columns[0])) is not None and len(first) >= 8 and (np.diff(first) > 0).all():
        return f"{table.label(columns[0])} only rises. If it is a time, call it `time`."
    for column, own in values.items():
        if (own < 0).mean() > 0.5 and len(set(own)) > 1:
            return f"{table.label(column)} is mostly below zero."
        if (len(own) >= 8 and (np.diff(own) > 0).all()) or (len(own) >= 4 and is_index(cells[column])):
            return f"{table.label(column)} only rises."
        if len(set(own)) > 1 and set(own) <= _HTTP_STATUSES and (own == 200).sum() > 1:
            return f"{table.label(column)} seems to hold HTTP's status codes."
    medians = {column: np.median(own[own > 0]) for column, own in values.items() if (own > 0).any()}
    if medians:
        least, most = (pick(medians, key=medians.__getitem__) for pick in (min, max))
        scale = unit or time_unit_of(table.name(least)) or 0
        usual = _USUAL_DELAYS[0] <= medians[least] * scale and medians[most] * scale <= _USUAL_DELAYS[1]
        if medians[most] > _MOST_UNLIKE * medians[least] and not usual:
            return f"{table.label(most)} is {medians[most] / medians[least]:,.0f} times {table.label(least)}."
    whole = [column for column, own in values.items() if len(own) >= 4 and not (own % 1).any()]
    fine = [column for column, own in values.items() if (own % 1 > 0).mean() >= 0.5]
    if 0 < len(fine) <= len(whole):
        return f"{table.label(whole[0])} holds only whole numbers, unlike {table.label(fine[0])}."
    return None


def _rough(cells: list[str]) -> np.ndarray:
    """The numbers, with each one's last mark taken as decimal."""
    return np.array(
        [float(re.sub(r"[.,](?=.*[.,])|[^\d.,eE+-]", "", cell).replace(",", ".")) for cell in cells]
    )

"""Long tables, in which a column says which series each row belongs to."""

import itertools
import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from netsim.traces.table import Table
from netsim.traces.tabular.cells import is_number, is_word, natural
from netsim.traces.tabular.headings import plain, words
from netsim.traces.tabular.text import fault, listed

_SERIES_WORD = re.compile(
    "series|metric|variable|name|label|key|id|client|host|hostname|device|node|user|ip|address|peer|probe"
    "|target|instance|server|source|src|destination|dst|site|region|zone|location|city|country|interface|link"
)
_SAMPLE = 20_000


def rows_by_name(table: Table, column: int) -> dict[str, np.ndarray]:
    """The rows of each series, with the names in natural order."""
    codes, names = table.codes(column)
    rows = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(sorted(zip(names, rows, strict=True), key=lambda pair: natural(pair[0])))


def refuse_hidden_series(
    table: Table, used: Collection[int | None], times: np.ndarray | None, can_pool: bool = False
) -> None:
    """Raise if a column that is not `used` seems to part the rows into series.

    `times` order the rows, if anything does. A reader that `can_pool` has the key `pooled` to overrule this;
    any other asks only where the times show that the rows are not one series.
    """
    for column in range(table.width):
        if column not in used and (names := _series_in(table, column, times, can_pool)):
            cause = f"{table.label(column)} seems to part the rows into {listed(names, 'group')}."
            pooling = ", or `pooled: true` to take all rows as one" * can_pool
            fix = f"Set `client` to {table.name(column) or column + 1} to give each its own series{pooling}."
            raise fault(table.path, None, f"{cause} {fix}", "client")


def _series_in(table: Table, column: int, times: np.ndarray | None, on_a_hint: bool) -> list[str]:
    # The start, the middle and the end, since each series may be one long block.
    starts = (0, max(0, (len(table) - _SAMPLE) // 2), max(0, len(table) - _SAMPLE))
    rows = np.unique([np.arange(start, min(len(table), start + _SAMPLE)) for start in starts])
    cells: list[str] = table.columns[column].take(rows).to_pylist()
    names = list(Counter(cells))
    if len(names) < 2 or any(is_number(name) and not name.isdecimal() for name in names):
        return []
    heading = plain(table.name(column))
    if heading in ("series", "metric", "variable") or (on_a_hint and heading in ("src", "source", "from")):
        return names
    repeated, worded = 2 * len(names) <= len(cells), all(map(is_word, names))
    if on_a_hint and repeated and _SERIES_WORD.fullmatch("".join(words(table.name(column))[-1:])):
        return names
    if (
        on_a_hint
        and repeated
        and worded
        and cells == list(itertools.islice(itertools.cycle(names), len(cells)))
    ):
        return names  # they take turns
    if times is None:
        in_blocks = len(names) == len(list(itertools.groupby(cells)))
        return names if repeated and worded and (in_blocks or table.width == 2) else []
    # Within each series time only moves on, but across them it repeats or goes back.
    clock: list[float] = times[rows].tolist()
    own: dict[str, list[float]] = {name: [] for name in names}
    for cell, time in zip(cells, clock, strict=True):
        own[cell].append(time)
    return names if repeated and not _moves_on(clock) and all(map(_moves_on, own.values())) else []


def _moves_on(times: list[float]) -> bool:
    steps = np.diff(times)
    return bool((steps > 0).all() or (steps < 0).all())

"""Numbers from a table's cells, with a decimal point or comma."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.dtypes import StringDType

from netsim.core.errors import InputError
from netsim.core.files import cached_read
from netsim.traces.table import Table, read_table
from netsim.traces.tabular.cells import AS_PLAIN, WITH_COMMA, WITH_POINT, is_missing, is_word
from netsim.traces.tabular.layout import UnsureHeader
from netsim.traces.tabular.text import quoted

_EVIDENCE_CELLS = 2000
_FILL_IN = "Fill it in, or remove the row."


class Matrix(NamedTuple):
    values: np.ndarray
    """Finite floats, by row and column. Read-only, since it is cached."""
    columns: Sequence[str] | None
    """The names in the header, if there is one."""
    rows: Sequence[str] | None
    """The names in a first column of labels, if there is one."""
    note: str
    """What was understood, for `netsim check`."""


@cached_read
def read_matrix(path: Path, *, several: bool = False, header: bool | None = None) -> Matrix:
    """A table of numbers, with or without a header and a first column of labels.

    `several` and `header` are as for `read_table`. Any other cell that is no number is an `InputError`.
    """
    try:
        table = read_table(path, several=several, header=header)
    except UnsureHeader as error:
        fix = "Start names with a letter, or write a number of the data with decimals, as in 1.0."
        raise InputError(f"{error.cause} {fix}") from None
    first = int(has_row_labels(table))
    values = numbers(table, range(first, table.width))
    values.flags.writeable = False
    note = f"{table.describe()}: {values.shape[0]:,} rows of {values.shape[1]:,} numbers"
    return Matrix(values, table.names and table.names[first:], table.texts(0) if first else None, note)


def has_row_labels(table: Table) -> bool:
    """Whether the first column names the rows: it has no name itself, or is text, or repeats the header."""
    labels = table.cells[:_EVIDENCE_CELLS, 0].tolist()
    if table.width > 1 and table.names and (not table.names[0] or labels == list(table.names[1:])):
        return True
    return table.width > 1 and all(map(is_word, labels))


def numbers(table: Table, columns: Sequence[int], missing: str | None = _FILL_IN) -> np.ndarray:
    """These columns as floats, by row and column.

    A missing value is an error whose fix is `missing`, or NaN if that is None.
    """
    return plain_numbers(table, columns, missing)[1]


def plain_numbers(table: Table, columns: Sequence[int], missing: str | None) -> tuple[np.ndarray, np.ndarray]:
    """As `numbers`, preceded by their text as Python writes it, for those who need every digit."""
    texts = table.cells[:, list(columns)]
    try:
        values = texts.astype(float)
        if not np.isfinite(values).all() or _may_group_with_points(table, texts):
            raise ValueError
    except ValueError:
        texts = _rewritten(table, columns, texts)
        values = texts.astype(float)
    for bad, cause in (
        (np.isinf(values), "is too large."),
        (np.isnan(values), missing and f"is missing. {missing}"),
    ):
        if cause and bad.any():
            row, column = np.argwhere(bad)[0]
            raise table.fault(row, columns[column], cause)
    return texts, values


def _marks(cells: Sequence[str]) -> dict[str, str]:
    """The decimal marks that these cells prove, each with the first cell that does."""
    proof: dict[str, str] = {}
    for cell in cells:
        point, comma = bool(WITH_POINT.fullmatch(cell)), bool(WITH_COMMA.fullmatch(cell))
        if point != comma:
            proof.setdefault("." if point else ",", cell)
    return proof


def _head(cells: np.ndarray) -> list[str]:
    return cells[: 1 + _EVIDENCE_CELLS // cells.shape[1]].ravel().tolist()


def _may_group_with_points(table: Table, texts: np.ndarray) -> bool:
    """Whether `1.234` could be a thousand and more, since other columns have decimal commas."""
    return not _marks(_head(texts)) and list(_marks(_head(table.cells))) == [","]


def _rewritten(table: Table, columns: Sequence[int], texts: np.ndarray) -> np.ndarray:
    cells: list[str] = texts.ravel().tolist()
    distinct = list(dict.fromkeys(cells))

    def fault(cell: str, cause: str) -> InputError:
        row, column = divmod(cells.index(cell), len(columns))
        return table.fault(row, columns[column], cause)

    marks = _marks(distinct)
    if len(marks) == 2:
        first, second = marks.values()
        raise fault(second, f"has another decimal mark than {quoted(first)}. Use one throughout.")
    marks = marks or _marks(_head(table.cells))
    mark = "," if list(marks) == [","] else "."
    pattern = WITH_COMMA if mark == "," else WITH_POINT
    plain = {}
    for cell in distinct:
        if is_missing(cell):
            plain[cell] = "nan"
        elif not pattern.fullmatch(cell):
            raise fault(cell, "is not a number. Correct it, or remove the row.")
        elif "," in cell and len(marks) != 1:
            raise fault(
                cell, "could have a decimal comma or a thousands comma. Save it with neither, as 1234.5."
            )
        else:
            plain[cell] = cell.translate(AS_PLAIN[mark])
    return np.array([plain[cell] for cell in cells], dtype=StringDType()).reshape(texts.shape)

"""A table of text, read as people save one. `numbers` and `times` turn its columns into values."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from netsim.core.errors import InputError, suggest
from netsim.traces.tabular.headings import plain, stem
from netsim.traces.tabular.layout import SEPARATORS, Layout, find_layout, reader, trimmed
from netsim.traces.tabular.text import fault, quoted, read_text

_BLOCK_CELLS = 1 << 14
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    names: Sequence[str] | None
    """The header, if there is one."""
    cells: np.ndarray
    """Stripped text, by row and column."""
    lines: np.ndarray
    """The line of the file on which each row starts."""
    notes: Sequence[str]
    """How the file was saved, and what was passed over."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def label(self, column: int) -> str:
        return f"column {quoted(self.name(column)) if self.name(column) else column + 1}"

    def describe(self) -> str:
        """The file's name and notes, to open a line of `netsim check`."""
        return self.path.name + (f" ({', '.join(self.notes)})" if self.notes else "")

    def fault(self, row: int, column: int, cause: str, key: str | tuple[()] = ()) -> InputError:
        """The error for one cell. `cause` goes on from its value: 'is not a number.'"""
        cell = self.cells[row, column]
        what = f"{quoted(cell) if cell else 'the empty cell'} in {self.label(column)}"
        return fault(self.path, int(self.lines[row]), f"{what} {cause}", key)

    def matching(self, names: Collection[str]) -> list[int]:
        """The columns that have one of these names, whatever their letter case, spaces and unit."""
        wanted = {plain(name) for name in names}
        for form in (plain, stem):
            if found := [column for column, name in enumerate(self.names or ()) if form(name) in wanted]:
                return found
        return []

    def column(self, key: str, given: str | None, usual: Sequence[str] = ()) -> int:
        """The column that the setting `key` gives, by name or by position from 1, or else the usual one.

        `usual[0]` is taken if it is there. Otherwise just one of the other `usual` names must be.
        """
        if given is not None:
            found = [i for i, name in enumerate(self.names or ()) if name == given] or self.matching([given])
            if not found and re.fullmatch("[0-9]{1,9}", given) and 1 <= int(given) <= self.width:
                found = [int(given) - 1]
        else:
            found = self.matching(usual[:1]) or self.matching(usual)
        if len(found) == 1:
            return found[0]
        if found:
            choices = " or ".join(f"{column + 1} ({quoted(self.name(column))})" for column in found)
            cause = f"more than one column fits. Set `{key}` to {choices}."
        elif not self.names:
            cause = f"has no header. Set `{key}` to the position of its column, from 1 to {self.width}."
        elif given is None:
            cause = f"set `{key}` to the name of its column. {suggest('', self.names)}"
        else:
            cause = f"has no column {quoted(given)}. {suggest(given, self.names)}"
        raise fault(self.path, None, cause, key)

    def texts(self, column: int) -> list[str]:
        """A column of names. `NA`, `007` and `7` are three; only an empty cell is missing."""
        texts: list[str] = self.cells[:, column].tolist()
        if "" in texts:
            raise self.fault(texts.index(""), column, "should hold a name. Fill it in, or remove the row.")
        return texts

    def take(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])


def read_table(
    path: Path, known: Collection[str] = (), *, several: bool = False, header: bool | None = None
) -> Table:
    """Read a table, or raise `InputError`. Nothing is cached: wrap what you derive in `cached_read`.

    `known` are column names to expect; two of them in a row mark it as the header. `several` says that
    there is more than one column, so `1,5` is two cells. `header` says whether there is one, if you know.
    """
    return parse_table(path, *read_text(path), known, several=several, header=header)


def parse_table(
    path: Path,
    text: str,
    notes: Sequence[str],
    known: Collection[str] = (),
    *,
    several: bool = False,
    header: bool | None = None,
) -> Table:
    """`read_table`, for the result of `read_text`."""
    if re.match(r'\s*(?:\[\s*[\[{]|\{\s*"|<[?!a-zA-Z])', text):
        raise fault(path, None, "is JSON, XML or HTML, not a table. Save it as CSV.")
    layout = find_layout(path, text, known, several, header)
    blocks = list(_blocks(path, text, layout))
    if not sum(len(lines) for _, lines in blocks):
        raise fault(path, None, "has no rows of data.")
    cells, lines = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    notes = list(notes)
    if cells.shape[1] > 1:
        notes.append(SEPARATORS.get(layout.separator, quoted(layout.separator)))
    if not layout.names:
        notes.append("no header")
    if layout.skipped:
        notes.append(f"{layout.skipped} line{'s' * (layout.skipped > 1)} above the table skipped")
    label = next(filter(None, cells[-1]))
    if plain(label).rstrip(":") in _TOTALS and len(cells) > 1 and not (cells[:-1] == label).any():
        notes.append(f"the {quoted(label)} row on line {lines[-1]} skipped")
        cells, lines = cells[:-1], lines[:-1]
    return Table(path, layout.names, cells, lines, notes)


def _blocks(path: Path, text: str, layout: Layout) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of cells with their lines, a few at a time, since Python's strings are four times the size."""
    width = layout.width
    rows: list[list[str]] = []
    lines: list[int] = []

    def block() -> tuple[np.ndarray, np.ndarray]:
        cells: np.ndarray = np.array(rows, dtype=StringDType())
        cells = np.strings.strip(cells.reshape(-1, width))
        keep = (cells != "").any(axis=1)
        if layout.names and len(layout.names) == width:  # files joined end to end repeat the header
            keep &= (cells != np.array(layout.names, dtype=StringDType())).any(axis=1)
        return cells[keep], np.array(lines, dtype=np.int64)[keep]

    source, end, has_quotes = reader(text, layout.separator), 0, '"' in text
    try:
        for row in source:
            line, end = end + 1, source.line_num
            if line < layout.first_line or not row:
                continue
            if has_quotes and end > line and _swallows_rows(row, layout):
                raise csv.Error
            rows.append(row if len(row) == width else _fitted(path, line, row, layout))
            lines.append(line)
            if len(rows) * width >= _BLOCK_CELLS:
                yield block()
                rows, lines = [], []
    except csv.Error:
        start = line if end == source.line_num else end + 1
        raise fault(path, start, 'a quote (") opens here and is not closed. Close it or remove it.') from None
    yield block()


def _swallows_rows(row: list[str], layout: Layout) -> bool:
    """Whether a quoted cell of several lines holds whole rows, as it does after a stray quote."""
    inner = (line for cell in row for line in cell.split("\n")[1:] if line)
    return any(line.count(layout.separator) >= layout.width - 1 for line in inner)


def _fitted(path: Path, line: int, row: list[str], layout: Layout) -> list[str]:
    cells = trimmed(row)
    if len(cells) > layout.width:
        raise fault(
            path,
            line,
            f"has {len(cells)} cells where the {'header has' if layout.names else 'first rows have'} "
            f"{layout.width}; the first extra one is {quoted(next(filter(None, cells[layout.width :])))}. "
            "Name every column, and put quotes around a cell that holds the separator.",
        )
    return cells + [""] * (layout.width - len(cells))

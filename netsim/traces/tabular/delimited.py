"""Rows of text with a separator between their cells.

The first and last blocks go through Python's `csv`, which can pass over anything and explain any fault.
Those between go through Arrow's, which is twenty times as quick, if each of their lines is a plain row.
"""

import csv
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from netsim.traces.tabular.arrow import column_of, joined, pa, pc, stripped
from netsim.traces.tabular.columns import Opening, Piece, Table
from netsim.traces.tabular.document import Block, Form
from netsim.traces.tabular.headings import plain
from netsim.traces.tabular.layout import HEAD_LINES, SEPARATORS, Layout, find_layout
from netsim.traces.tabular.rows import declared_fields, has_remarks, reader, trimmed
from netsim.traces.tabular.text import counted, fault, quoted

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_SPACES = " \t\v\f\x1c\x1d\x1e\x1f"
_LONGEST_QUOTE = 4  # in blocks


def open_delimited(
    path: Path, blocks: Iterable[Block], notes: list[str], known: Collection[str], several: bool, form: Form
) -> Opening:
    """Adds to `notes`, also while the rest is read. See `read_table` for the other arguments."""
    blocks = _whole_rows(blocks)
    first = next(blocks, Block("", 1, 0, 1))
    layout = find_layout(path, first.text, known, several, form)
    if layout.width > 1:
        notes.append(SEPARATORS.get(layout.separator, quoted(layout.separator)))
    if not layout.names:
        notes.append("no header")
    if layout.skipped:
        notes.append(f"{counted(layout.skipped, 'line')} above the table skipped")

    def rest(kept: Sequence[int]) -> Iterator[Piece]:
        for block in blocks:
            yield _plain_rows(block, layout, kept) or _any_rows(path, block, layout, kept, notes)

    start = _any_rows(path, first, layout, range(layout.width), notes)
    if not len(start.lines):
        raise fault(path, None, "has no rows of data.")
    return Opening(
        Table(path, layout.names, layout.width, start.columns, start.lines, notes), first.done, rest
    )


def _whole_rows(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, joined until the first shows the layout, and so that none ends inside quotes."""
    waiting: list[Block] = []
    quotes = 0
    for block in blocks:
        waiting.append(block)
        quotes += block.text.count('"') if '"' in block.text else 0
        in_quotes = quotes % 2 and len(waiting) < _LONGEST_QUOTE
        if block.done == 1 or not (in_quotes or block.line + block.breaks < HEAD_LINES):
            first = waiting[0].line
            text = "".join(part.text for part in waiting)
            yield Block(text, first, block.line + block.breaks - first, block.done)
            waiting, quotes = [], 0


def _plain_rows(block: Block, layout: Layout, kept: Sequence[int]) -> Piece | None:
    """None unless every line is one row of data, and Arrow splits it as Python would."""
    from pyarrow import csv as arrow_csv

    text, separator, has_quotes = block.text, layout.separator, '"' in block.text
    unlike = ("  ", "\t", "\n ") if separator == " " else (f'{separator} "', '\n "', '  "') * has_quotes
    if (
        block.done == 1
        or text[0] == " "
        or has_remarks(text, separator)
        or any(sign in text for sign in unlike)
    ):
        return None
    try:
        fields = len(next(reader(text[: text.find("\n")], separator), ()))
        extra = range(layout.width, fields)
        names, data = [str(position) for position in (*kept, *extra)], text.encode()
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(fields)))
            ),
            arrow_csv.ParseOptions(delimiter=separator.replace("\0", "\1"), quote_char=has_quotes and '"'),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
            ),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError, csv.Error):
        return None
    if len(table) != block.breaks:
        return None
    columns = {int(name): table[name] for name in names}
    if not text.isascii() or any(
        space in text for space in (_SPACES if has_quotes else _SPACES.replace(separator, ""))
    ):
        columns = {position: joined(list(map(stripped, cells.chunks))) for position, cells in columns.items()}

    def has_row(cells: Sequence[str]) -> bool:
        alike = np.ones(len(table), bool)
        for position in reversed(kept):
            if (pc.binary_length(columns[position]).to_numpy() != len(cells[position].encode())).all():
                return False
            alike &= pc.equal(columns[position], cells[position]).to_numpy()
        return bool(alike.any())

    if any(pc.max(pc.binary_length(columns.pop(position))).as_py() for position in extra):
        return None
    if has_row([""] * layout.width) or (layout.names and has_row(layout.names)):
        return None
    return Piece(columns, np.arange(block.line, block.line + len(table), dtype=np.int32), block.done)


def _any_rows(path: Path, block: Block, layout: Layout, kept: Sequence[int], notes: list[str]) -> Piece:
    if layout.declared:
        _refuse_other_fields(path, block, layout)
    numbered = list(_rows(path, block, layout))
    lines, rows = [line for line, _ in numbered], [row for _, row in numbered]
    if block.done == 1 and len(rows) > 1:
        label = next(filter(None, rows[-1]))
        if plain(label).rstrip(":") in _TOTALS and label not in itertools.chain(*rows[:-1]):
            notes.append(f"the {quoted(label)} row on line {lines.pop()} skipped")
            rows.pop()
    columns = {position: column_of([row[position] for row in rows]) for position in kept}
    return Piece(columns, np.array(lines, dtype=np.int32), block.done)


def _rows(path: Path, block: Block, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row of data, with its line."""
    source, above = reader(block.text, layout.separator, layout.declared), block.line - 1
    line = end = above
    try:
        for fields in source:
            line, end = end + 1, above + source.line_num
            if line < layout.first_line or not fields:
                continue
            if end > line and _swallows_rows(fields, layout):
                raise csv.Error
            row = (
                list(map(str.strip, fields))
                if len(fields) == layout.width
                else _fit(path, line, fields, layout)
            )
            if any(row) and row != layout.names:  # files joined end to end repeat the header
                yield line, row
    except csv.Error:
        start = line if end == above + source.line_num else end + 1
        raise fault(path, start, 'a quote (") opens here and is not closed. Close it or remove it.') from None


def _refuse_other_fields(path: Path, block: Block, layout: Layout) -> None:
    for line, names in declared_fields(block.text):
        if names != layout.names:
            raise fault(path, block.line + line - 1, "the fields change here. Split the log at this line.")


def _swallows_rows(row: list[str], layout: Layout) -> bool:
    """Whether a quoted cell of several lines holds whole rows, as it does after a stray quote."""
    inner = (line for cell in row for line in cell.split("\n")[1:] if line)
    return any(line.count(layout.separator) >= layout.width - 1 for line in inner)


def _fit(path: Path, line: int, row: list[str], layout: Layout) -> list[str]:
    cells = trimmed(row)
    if len(cells) > layout.width:
        raise fault(
            path,
            line,
            f"has {len(cells)} cells where the {'header has' if layout.names else 'first rows have'} "
            f"{layout.width}; the first extra one is {quoted(next(filter(None, cells[layout.width :])))}. "
            "Name every column, put quotes around a cell that holds the separator, or set `separator`.",
        )
    return cells + [""] * (layout.width - len(cells))

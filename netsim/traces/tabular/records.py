"""JSON as a table: a record on each line, or an array of records, of rows or of columns.

Numbers keep their text, and so every digit. A nested key is a column such as `request.remote_ip`.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from netsim.core import memory
from netsim.traces.tabular.arrow import Column, column_of
from netsim.traces.tabular.columns import Opening, Piece, Table
from netsim.traces.tabular.document import Block, Document
from netsim.traces.tabular.text import composed, fault, lines_of

_REMARK = re.compile(r"^[ \t]*(?://|```|# ).*", re.MULTILINE)
_START = re.compile(r'\s*(?:\[\s*(?:[\[{]|-?[\d.eE+-]+\s*,)|\{\s*")')
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_GROWTH = 14  # of JSON text, as Python's objects


def is_json(document: Document) -> bool:
    """Whether it starts as JSON does."""
    return bool(_START.match(_REMARK.sub("", document.head[:8192])))


def open_json(document: Document) -> Opening:
    """The columns are the keys of the records at the file's start."""
    document.refuse(["separator"], "JSON")
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", _REMARK.sub("", document.head)):
        blocks = document.blocks()
        first = next(blocks)
        lines, records = _lines(document, first)
        start = _table(document, records, lines, "JSON Lines", "line")

        def rest(kept: Sequence[int]) -> Iterator[Piece]:
            for block in blocks:
                lines, records = _lines(document, block)
                yield Piece({i: _column(records, start.name(i)) for i in kept}, lines, block.done)

        return Opening(start, first.done, rest)
    records = _records(document, _parsed(document, _REMARK.sub("", document.text(_GROWTH)), 1))
    return Opening(_table(document, records, np.arange(1, len(records) + 1), "JSON", "record"))


def _parsed(document: Document, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg}, column {error.colno}. Correct it, or remove the line."
        raise fault(document.path, line + error.lineno - 1, cause) from None
    except RecursionError:
        raise fault(document.path, line, "is nested too deeply to be a table.") from None


def _lines(document: Document, block: Block) -> tuple[np.ndarray, list[dict[str, Any]]]:
    lines, records = [], []
    for line, text in enumerate(lines_of(block.text), block.line):
        if text.strip() and not _REMARK.match(text):
            if not isinstance(record := _parsed(document, text, line), dict):
                raise fault(document.path, line, "is no record, as the lines before it are. Remove the line.")
            lines.append(line)
            records.append(_flat(record))
    return np.array(lines, dtype=np.int32), records


def _records(document: Document, data: Any) -> list[dict[Any, Any]]:
    """The records in a whole file. In rows without keys, a cell's key is its position."""
    if isinstance(data, dict):
        values = list(data.values())
        nested = [key for key, value in data.items() if isinstance(value, list | dict)]
        tables = [key for key in nested if isinstance(data[key], list) and _all(data[key], dict)]
        if len(tables) == 1:
            document.notes.append(f"the records under '{tables[0]}'")
            data = data[tables[0]]
        elif not tables and _all(values, list) and len(set(map(len, values))) == 1:
            data = [dict(zip(data, row, strict=True)) for row in zip(*values, strict=True)]
        elif not tables and len(nested) < len(data):
            data = [data]
        else:
            cause = "is JSON, but not one array of records. Save it as pandas does with orient='records'."
            raise fault(document.path, None, cause)
    rows = (row if isinstance(row, list | dict) else [row] for row in data)
    return [_flat(row) if isinstance(row, dict) else dict(enumerate(row)) for row in rows]


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    while nested := [key for key, value in record.items() if type(value) is dict]:
        for key in nested:
            record.update({f"{key}.{inner}": value for inner, value in record.pop(key).items()})
    return record


def _table(
    document: Document, records: list[dict[Any, Any]], lines: np.ndarray, kind: str, place: str
) -> Table:
    keys = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    if not keys:
        raise fault(document.path, None, "has no rows of data.")
    memory.reserve(document.path, memory.reserved(document.path) + 8 * len(keys) * len(records))
    names = list(map(str, keys)) if isinstance(keys[0], str) else None
    if document.form.header not in (None, bool(names)):
        document.refuse(["header"], "JSON, in which only keys name columns")
    columns = {position: _column(records, key) for position, key in enumerate(keys)}
    document.notes.append(kind)
    return Table(document.path, names, len(keys), columns, lines, document.notes, place, typed=True)


def _column(records: Iterable[dict[Any, Any]], key: object) -> Column:
    values = (record.get(key) for record in records)
    texts = [
        value.strip() if type(value) is str else "" if value is None else json.dumps(value)
        for value in values
    ]
    return column_of(list(map(composed, texts)))

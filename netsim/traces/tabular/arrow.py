"""Columns of text as Arrow holds them, which takes a fifth of the memory of Python's strings.

This is the readers' one door to pyarrow, which loads on first use so that other scenarios start at once.
"""

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


pa, pc = _Lazy("pyarrow"), _Lazy("pyarrow.compute")
Column = Any
"""A `pyarrow.ChunkedArray` of strings, with no nulls."""
Chunk = Any
"""One of a column's arrays."""

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


def column_of(texts: Sequence[str]) -> Column:
    """Python's strings as a column."""
    return joined([pa.array(texts, pa.string())])


def joined(parts: Sequence[Column | Chunk]) -> Column:
    """These, one after another, without a copy."""
    return pa.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])], "string")


def chunks(column: Column) -> Iterator[tuple[slice, Chunk]]:
    """Each chunk, with its rows."""
    start = 0
    for chunk in filter(len, column.chunks):
        yield slice(start, start + len(chunk)), chunk
        start += len(chunk)


def converted(column: Column, convert: Callable[[Chunk], Any], dtype: type) -> np.ndarray:
    """`convert` of each chunk in one array, so that only a chunk is ever held twice."""
    values: np.ndarray = np.empty(len(column), dtype)
    for rows, chunk in chunks(column):
        values[rows] = convert(chunk)
    return values


def matches(column: Column, pattern: str) -> np.ndarray:
    """Whether each cell is all of this regular expression."""
    return converted(column, lambda chunk: pc.match_substring_regex(chunk, f"^(?:{pattern})$"), bool)


def give_back() -> None:
    """Return to the system the memory of columns that are gone, which Arrow would keep for new ones."""
    pa.default_memory_pool().release_unused()


class Shape(NamedTuple):
    """Cells that differ only in their digits, so that a pattern need be matched on just one of them."""

    example: str
    rows: np.ndarray
    cells: Chunk

    def number(self, start: int, end: int) -> np.ndarray:
        """For each cell, the number written where the example has these characters; 0 if there are none."""
        grid = np.frombuffer(self.cells.buffers()[2], np.uint8, len(self.rows) * len(self.example.encode()))
        grid = grid.reshape(len(self.rows), -1)
        first, value = len(self.example[:start].encode()), np.zeros(len(self.rows), np.int64)
        for place in range(first, first + end - start):
            value *= 10
            value += grid[:, place] - ord("0")
        return value


def shapes(chunk: Chunk) -> Iterator[Shape]:
    """The chunk's cells by shape, in order of first appearance."""
    _, offsets, data = chunk.buffers()
    blanked = pa.py_buffer(data.to_pybytes().translate(_DIGITS_AS_ZEROS) if data else b"")
    coded = pa.StringArray.from_buffers(len(chunk), offsets, blanked, offset=chunk.offset).dictionary_encode()
    codes = coded.indices.to_numpy()
    for code in range(len(coded.dictionary)):
        rows = np.flatnonzero(codes == code)
        cells = chunk.take(rows)
        yield Shape(cells[0].as_py(), rows, cells)

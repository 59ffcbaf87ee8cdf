"""Parquet as a table. Its values become text, so that one set of rules reads every format."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from netsim.traces.tabular.arrow import Column, column_of, joined, pa, pc
from netsim.traces.tabular.columns import Opening, Piece, Table
from netsim.traces.tabular.document import Document
from netsim.traces.tabular.text import composed, fault

_BATCH_ROWS = 1 << 15


def open_parquet(document: Document) -> Opening:
    """An index that pandas stored comes first, as it does in a CSV file."""
    from pyarrow import parquet

    if document.form.header is False:
        document.refuse(["header"], "Parquet, whose columns have names")
    with _explained(document):
        with document.open() as packed:
            file = parquet.ParquetFile(io.BytesIO(packed.read()) if document.notes else document.path)
        total, schema = file.metadata.num_rows, file.schema_arrow
        if not total or not schema.names:
            raise fault(document.path, None, "has no rows of data.")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        first = next(file.iter_batches(_BATCH_ROWS, use_threads=False))
        owners = {key: name for name in schema.names for key in _flat(first.select([name])).column_names}
        keys = sorted(owners, key=lambda key: key not in index)
        start = {position: _text(_flat(first)[key]) for position, key in enumerate(keys)}

    def rest(kept: Sequence[int]) -> Iterator[Piece]:
        with _explained(document):
            wanted, done = list(dict.fromkeys(owners[keys[position]] for position in kept)), 0
            for batch in file.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
                seen, done = max(0, len(first) - done), done + len(batch)
                if len(new := _flat(batch)[seen:]):
                    lines = np.arange(done - len(new) + 1, done + 1)
                    yield Piece(
                        {position: _text(new[keys[position]]) for position in kept}, lines, done / total
                    )

    names = ["" if key.startswith("__index_level_") else composed(key.strip()) for key in keys]
    lines, notes = np.arange(1, len(first) + 1), [*document.notes, "Parquet"]
    table = Table(document.path, names, len(keys), start, lines, notes, "row", typed=True)
    return Opening(table, len(first) / total, rest)


@contextmanager
def _explained(document: Document) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, KeyError) as error:
        raise fault(document.path, None, f"cannot be read as Parquet: {str(error)[:200]}") from None


def _flat(batch: Any) -> Any:
    table = pa.Table.from_batches([batch])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _text(values: Any) -> Column:
    if pa.types.is_timestamp(values.type) and values.type.tz:
        texts = _suffixed(values.cast(pa.timestamp(values.type.unit)), "Z")
    elif pa.types.is_duration(values.type):
        texts = _suffixed(values.cast("int64"), f" {values.type.unit}")
    else:
        try:
            texts = pc.utf8_trim_whitespace(values.cast("string"))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, raw bytes and the like
            texts = column_of(["" if value is None else str(value) for value in values.to_pylist()])
    texts = texts.fill_null("")
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return joined([texts])
    return column_of(list(map(composed, texts.to_pylist())))


def _suffixed(values: Any, suffix: str) -> Column:
    return pc.binary_join_element_wise(values.cast("string"), suffix, "")

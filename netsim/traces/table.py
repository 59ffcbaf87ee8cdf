"""A table, read as people and programs save one. `numbers` and `times` turn its columns into values."""

import re
from collections.abc import Collection
from pathlib import Path

from netsim.traces.tabular.columns import Opening, Table
from netsim.traces.tabular.delimited import open_delimited
from netsim.traces.tabular.document import Document, Form
from netsim.traces.tabular.parquet import open_parquet
from netsim.traces.tabular.records import is_json, open_json
from netsim.traces.tabular.text import fault
from netsim.traces.tabular.workbook import open_workbook

__all__ = ["Table", "open_table", "read_table"]


def read_table(
    path: Path,
    known: Collection[str] = (),
    *,
    several: bool = False,
    header: bool | None = None,
    form: Form | None = None,
) -> Table:
    """Read a table, or raise `InputError`. Nothing is cached: wrap what you derive in `cached_read`.

    `known` are column names to expect; two of them in a row mark it as the header. `several` says that
    there is more than one column, so `1,5` is two cells. `header` says whether there is one, if you know.
    `form` holds the user's `TableKeys`.
    """
    form = form or Form()
    document = Document(path, form if header is None else form._replace(header=header))
    return open_table(document, known, several).whole()


def open_table(document: Document, known: Collection[str] = (), several: bool = False) -> Opening:
    """As `read_table`, for a reader that looks at the first rows before it chooses its columns."""
    if document.kind == "Parquet":
        return open_parquet(document)
    if document.kind == "a workbook":
        return open_workbook(document, known, several)
    if is_json(document):
        return open_json(document)
    if re.match(r"\s*<[?!a-zA-Z]", document.head):
        raise fault(document.path, None, "is XML or HTML, not a table. Save it as CSV.")
    return open_delimited(document.path, document.blocks(), document.notes, known, several, document.form)

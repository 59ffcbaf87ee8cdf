"""A sheet of an xlsx workbook as a table. It becomes text with tabs, since it can have titles and totals."""

import csv
import datetime
import io
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from netsim.core import limits, memory
from netsim.core.errors import InputError, suggest
from netsim.core.units import format_bytes
from netsim.traces.tabular.columns import Opening
from netsim.traces.tabular.delimited import open_delimited
from netsim.traces.tabular.document import Block, Document
from netsim.traces.tabular.text import composed, fault, quoted

_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, OSError, EOFError, LookupError, TypeError, ValueError)


def open_workbook(document: Document, known: Collection[str], several: bool) -> Opening:
    """A formula counts as the value that was last saved with it."""
    try:
        with document.open() as file, warnings.catch_warnings(action="ignore"):  # about styles
            title, text = _sheet_text(document, io.BytesIO(file.read()))
    except InputError:
        raise
    except _DAMAGE as error:
        raise fault(document.path, None, f"is a damaged workbook ({str(error)[:200]}).") from None
    notes, form = [*document.notes, f"sheet {quoted(title)}"], document.form._replace(separator="\t")
    start = open_delimited(
        document.path, [Block(text, 1, text.count("\n"), 1)], notes, known, several, form
    ).whole()
    return Opening(replace(start, notes=[note for note in notes if note != "tabs"], place="row", typed=True))


def _sheet_text(document: Document, content: io.BytesIO) -> tuple[str, str]:
    import openpyxl

    path, parts = document.path, zipfile.ZipFile(content).infolist()
    if not any(part.filename == "xl/workbook.xml" for part in parts):
        raise fault(
            path, None, "is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    if (size := sum(part.file_size for part in parts)) > limits.DATA_FILE_BYTES:
        raise fault(path, None, f"unpacks past the limit of {format_bytes(limits.DATA_FILE_BYTES)}.")
    memory.reserve(path, 4 * size)
    sheets = {
        sheet.title: sheet for sheet in openpyxl.load_workbook(content, True, data_only=True).worksheets
    }
    title = document.form.sheet
    if title is None:
        shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
        filled = [name for name in shown if any(map(any, itertools.islice(_rows(sheets[name]), 1000)))]
        if not filled:
            raise fault(path, None, "is empty.")
        if len(filled) > 1:
            raise fault(
                path, None, f"has several sheets. Set `sheet` to one of: {', '.join(filled)}.", "sheet"
            )
        title = filled[0]
    elif title not in sheets:
        raise fault(path, None, f"has no sheet {quoted(title)}. {suggest(title, sheets)}", "sheet")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_rows(sheets[title]))
    return title, text.getvalue()


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state too few rows
    return ([*map(_text, row), ""] for row in sheet.iter_rows(values_only=True))


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()} s"
    return "" if value is None else composed(" ".join(str(value).splitlines()))

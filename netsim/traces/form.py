"""The keys that say how a file was saved, where its content leaves that open."""

from typing import Annotated

from pydantic import AfterValidator

from netsim.core.errors import InputError, suggest
from netsim.core.settings import Settings, Text
from netsim.traces.tabular.document import Form

__all__ = ["Form", "TableKeys"]

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"'{name}' is no encoding. Write one such as cp1250, shift_jis or gbk.") from None
    return name


def _separator(name: str) -> str:
    mark = _SEPARATORS.get(name, name)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise InputError(f"expected one character or its name. {suggest(name, _SEPARATORS)}")
    return mark


class TableKeys(Settings):
    """A base for settings that take a table as their `file`."""

    encoding: Annotated[Text, AfterValidator(_encoding)] | None = None
    sheet: Text | None = None
    """Of a workbook."""
    separator: Annotated[Text, AfterValidator(_separator)] | None = None
    header: bool | None = None

    def form(self) -> Form:
        """These keys, for `read_table`."""
        return Form(self.encoding, self.sheet, self.separator, self.header)

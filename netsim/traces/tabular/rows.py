"""Lines of text as rows of cells, once the separator is chosen."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any

from netsim.traces.tabular.text import lines_of

_NO_ROW = re.compile(r"\s*(?:#(?:[\s#].*)?|```\w*|[|:+\s]*(?:[-=]{3,}[|:+\s]*)+)")  # comment, fence, rule
_FIELDS = re.compile(r"^#(?:Fields:|fields\t)(.*)", re.MULTILINE)


def reader(text: str, separator: str, directives: bool = False) -> Any:
    """A `csv.reader` of `text`. Comments come as empty rows, so that `line_num` stays true.

    With `directives`, every line that starts with `#` is a comment.
    """
    lines: Iterable[str] = lines_of(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" ") for line in lines)
    if separator == "|" and "**" in text:
        lines = (line.replace("**", "") for line in lines)  # Markdown's bold
    if _may_have_remarks(text):
        lines = (
            "" if _NO_ROW.fullmatch(line) or (directives and line[:1] == "#") else line for line in lines
        )
    if '"' in text:
        lines = (line + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def has_remarks(text: str, separator: str) -> bool:
    """Whether `reader` might leave out or change a line that has as many cells as a row."""
    suspect = "#" in text if separator in ",;" else _may_have_remarks(text) or "**" in text
    return suspect and any(line[:1] in "#|" or _NO_ROW.fullmatch(line) for line in lines_of(text) if line)


def _may_have_remarks(text: str) -> bool:
    return any(sign[0] in text and sign in text for sign in ("#", "```", "---", "==="))


def declared_fields(text: str) -> Iterator[tuple[int, list[str]]]:
    """The names on each `#Fields:` line of a W3C log (IIS, CloudFront) or `#fields` of Zeek's, by line."""
    line, counted = 1, 0
    for match in _FIELDS.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield line, match[1].split()


def trimmed(cells: Iterable[str]) -> list[str]:
    """Stripped, without the empty ones at the end."""
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row

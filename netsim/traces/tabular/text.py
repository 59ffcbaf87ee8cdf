"""The wording that all readers of files share, and a text's lines."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from netsim.core.errors import InputError

_CHUNK = 1 << 20


def fault(
    path: Path, line: int | None, cause: str, key: str | tuple[()] = (), place: str = "line"
) -> InputError:
    """The error for something wrong in a data file. `place` is what `line` counts."""
    return InputError(f"{path}{f', {place} {line}' if line else ''}: {cause}", key)


def quoted(value: str) -> str:
    """A cell as an error shows it."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def counted(count: int, noun: str) -> str:
    """Such as '1 node' or '1,200 nodes'."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], noun: str) -> str:
    """Such as '3 nodes (BY, MD, UA)'."""
    return f"{counted(len(names), noun)} ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"


def composed(text: str) -> str:
    """With each accent joined to its letter, as in text files, and without what is no character."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def lines_of(text: str) -> Iterator[str]:
    """Each line without its end, never holding them all at once."""
    start = 0
    while (end := text.find("\n", start + _CHUNK)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")

"""A file's text, however it was packed and encoded."""

import codecs
import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from netsim.core import limits
from netsim.core.errors import InputError
from netsim.core.units import format_bytes

_CHUNK = 1 << 20
_MARKS = (  # UTF-32 first: its mark starts like UTF-16's
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"PAR1\x15": "a Parquet file. Save it as CSV",
    b"\x93NUMPY": "a NumPy array. Save it with numpy.savetxt",
    b"BZh91AY": "packed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")


def fault(path: Path, line: int | None, cause: str, key: str | tuple[()] = ()) -> InputError:
    """The error for something wrong in a data file."""
    return InputError(f"{path}{f', line {line}' if line else ''}: {cause}", key)


def quoted(value: str) -> str:
    """A cell as an error shows it."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def listed(names: Sequence[str], noun: str) -> str:
    """Such as '3 nodes (BY, MD, UA)'."""
    return (
        f"{len(names):,} {noun}{'s' * (len(names) != 1)} ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"
    )


def read_text(path: Path) -> tuple[str, list[str]]:
    """The text, with `\\n` for every line end, and what was unusual about the way it was saved."""
    data, notes = path.read_bytes(), []
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(path)
        notes.append("gzip")
    for magic, what in _NOT_TEXT.items():
        if data.startswith(magic):
            raise fault(path, None, f"is {what}.")
    text, encoding = _decode(path, data)
    if encoding != "UTF-8":
        notes.append(encoding)
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\ufeff", ""), ("\0", "")):
        text = text.replace(old, new)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if _CONTROL.search(text, 0, 4096):
        raise fault(path, None, "is not a text file. Save it as CSV.")
    if not text or text.isspace():
        raise fault(path, None, "is empty.")
    return unicodedata.normalize("NFC", text), notes


def lines_of(text: str) -> Iterator[str]:
    """Each line without its end, never holding them all at once."""
    start = 0
    while (end := text.find("\n", start + _CHUNK)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")


def _gunzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Measure first, so that a file past the limit is refused without filling the memory.
            while file.read(_CHUNK):
                if file.tell() > limits.DATA_FILE_BYTES:
                    raise fault(
                        path, None, f"unpacks past the limit of {format_bytes(limits.DATA_FILE_BYTES)}."
                    )
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise fault(path, None, f"is a damaged gzip file ({error}). Fetch or pack it again.") from None


def _decode(path: Path, data: bytes) -> tuple[str, str]:
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    head = data[:4096]
    for name, high_bytes, low_bytes in (
        ("UTF-16-LE", head[1::2], head[::2]),
        ("UTF-16-BE", head[::2], head[1::2]),
    ):
        if not encodings and high_bytes.count(0) > len(head) / 4 > 2 * low_bytes.count(0):
            encodings = [name]
    encodings = encodings or ["UTF-8", "Windows-1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding), encoding
        except UnicodeDecodeError:
            continue
    raise fault(path, None, f"is not text in {' or '.join(encodings)}. Save it as UTF-8.")

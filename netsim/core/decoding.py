"""Bytes to text, for data files and scenarios alike."""

import json
import logging

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # a failure is reported by the caller


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: the one given, or else Unicode or Windows-1252. Raises `UnicodeError`."""
    from bs4.dammit import UnicodeDammit

    if encoding or not data:
        return data.decode(encoding or "utf-8"), encoding or "utf-8"
    usual = [json.detect_encoding(data), "utf-8", "windows-1252"]
    read = UnicodeDammit(data, user_encodings=usual)  # tried after what a byte-order mark says
    meant = {*usual, read.detector.sniffed_encoding}
    if read.markup and (read.contains_replacement_characters or read.original_encoding not in meant):
        raise UnicodeError
    return read.unicode_markup or "", str(read.original_encoding)

"""Rows packed as they happen, and handed on in pieces."""

import hashlib
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Sink = Callable[[str, Mapping[str, Any]], None]
"""Takes a table's name and the next piece of it, by column."""

_PIECE = 1 << 16
# A field's code for `struct`, and its type. A flag is padded to 64 bits, like the others.
# `n` packs faster than `q`, and has 64 bits wherever Numba runs.
_FIELDS = {"": ("n", "i8"), "f": ("d", "f8"), "?": ("?7x", "<i8")}


def layout(packed: str, derived: str = "") -> tuple[Callable[..., bytes], np.dtype]:
    """A packer of rows, and their type. The `derived` fields start as 0, and are filled in later.

    A field is an integer, or a float as `name:f`, or a flag as `name:?`.
    """
    fields = [field.partition(":")[::2] for field in f"{packed} {derived}".split()]
    codes = [_FIELDS[kind][0] for _, kind in fields[: len(packed.split())]] + ["8x"] * len(derived.split())
    return struct.Struct("".join(codes)).pack, np.dtype([(name, _FIELDS[kind][1]) for name, kind in fields])


class RowLog:
    """Hashes the discrete fields of rows for the fingerprint, and passes rows to `write` if there is one."""

    def __init__(self, row: np.dtype, hashed: str, write: Callable[[np.ndarray], None] | None) -> None:
        self.hash = hashlib.blake2b(digest_size=8)
        self._hashed, self._write = [(row.names or ()).index(name) for name in hashed.split()], write
        self._width = row.itemsize // 8
        self._kept: list[np.ndarray] = []
        self._count = 0

    def add(self, rows: np.ndarray) -> None:
        """Take the next rows."""
        words = np.frombuffer(rows, np.int64).reshape(-1, self._width)
        self.hash.update(words.take(self._hashed, 1).tobytes())
        if self._write:
            self._kept.append(rows)
            self._count += len(rows)
            if self._count >= _PIECE:
                self.close()

    def close(self) -> None:
        """Write the rows that are still kept."""
        if self._write and self._count:
            self._write(np.concatenate(self._kept))
        self._kept, self._count = [], 0

"""Rows packed as they happen, and handed on in pieces."""

import hashlib
import struct
from collections.abc import Callable

import numpy as np

_PIECE = 1 << 16


def layout(integers: str, floats: str = "", derived: str = "") -> tuple[Callable[..., bytes], np.dtype]:
    """A packer of rows, and their type. The `derived` fields are floats that are filled in later."""
    whole, real, later = integers.split(), floats.split(), derived.split()
    row = np.dtype([(name, "i8") for name in whole] + [(name, "f8") for name in real + later])
    # `n` is the quickest integer to pack, and has 64 bits wherever Numba runs.
    return struct.Struct(f"{len(whole)}n{len(real)}d{8 * len(later)}x").pack, row


def last_row(rows: np.ndarray) -> np.ndarray:
    """A copy, by way of bytes: NumPy's own goes field by field."""
    return np.frombuffer(rows[-1:].tobytes(), rows.dtype)


class Trail:
    """Hashes the discrete fields of rows for the fingerprint, and passes rows to `write` if there is one."""

    def __init__(self, row: np.dtype, hashed: str, write: Callable[[np.ndarray], None] | None) -> None:
        self.hash = hashlib.blake2b(digest_size=8)
        self._hashed, self._write = [(row.names or ()).index(name) for name in hashed.split()], write
        self._width = row.itemsize // 8
        self._kept: list[np.ndarray] = []
        self._count = 0

    def add(self, rows: np.ndarray) -> None:
        words = np.frombuffer(rows, np.int64).reshape(-1, self._width)
        self.hash.update(words.take(self._hashed, 1).tobytes())
        if self._write:
            self._kept.append(rows)
            self._count += len(rows)
            if self._count >= _PIECE:
                self.close()

    def close(self) -> None:
        if self._write and self._count:
            self._write(np.concatenate(self._kept))
        self._kept, self._count = [], 0

"""The binary form of a message, which docs/wire.md documents.

A run needs only `size`, unless it has `wire: bytes`; `encode` defines what that must equal.
A body is None, a bool, an int, a float, text, a NumPy array, a tuple or list of bodies, or an object
whose `parts()` returns a body; that may offer its `wire_size`, to save the counting.
"""

import math
import struct
import zlib
from typing import Any

import numpy as np

HEADER = struct.Struct("<II")
"""The CRC-32 of the message's kind, and the length of its body."""

_LENGTH = struct.Struct("<I")
_FIXED = {type(None): 1, bool: 1, int: 9, float: 9}
_SEQUENCES = (tuple, list)
_CONSTANTS = {b"N": None, b"T": True, b"F": False}


def tag(kind: str) -> int:
    """The number that stands for a kind of message."""
    return zlib.crc32(kind.encode())


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not hasattr(value, "parts"):
        advice = (
            "np.frombuffer(data, np.uint8)"
            if isinstance(value, bytes)
            else "numbers, text, arrays and tuples"
        )
        raise TypeError(f"a message cannot hold a value of type {type(value).__name__}: use {advice}")
    return value.parts()


def size(value: Any) -> int:
    """The length of a body's encoding."""
    if isinstance(value, np.ndarray):
        return 4 + 4 * value.ndim + value.nbytes
    known = _FIXED.get(type(value)) or getattr(value, "wire_size", None)
    if known:
        return known
    if isinstance(value, _SEQUENCES):
        total = 5
        for item in value:
            total += _FIXED.get(type(item)) or getattr(item, "wire_size", 0) or size(item)
        return total
    return 5 + len(value.encode()) if isinstance(value, str) else size(_plain(value))


def _encode(value: Any) -> bytes:
    if value is None or isinstance(value, bool):
        return {None: b"N", True: b"T", False: b"F"}[value]
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise ValueError(f"{value} does not fit in 64 bits")
        return b"i" + struct.pack("<q", value)
    if isinstance(value, float):
        return b"f" + struct.pack("<d", value)
    if isinstance(value, tuple | list):
        return b"(" + _LENGTH.pack(len(value)) + b"".join(map(_encode, value))
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biufc":
            raise ValueError(f"an array must hold numbers or truth values, not {value.dtype}")
        form = struct.pack(
            f"<cBB{value.ndim}I", value.dtype.kind.encode(), value.itemsize, value.ndim, *value.shape
        )
        return b"[" + form + value.astype(value.dtype.newbyteorder("<")).tobytes()
    if isinstance(value, str):
        return b"s" + _LENGTH.pack(len(value.encode())) + value.encode()
    return _encode(_plain(value))


def encode(kind: str, body: Any) -> bytes:
    """A whole message, header and body."""
    data = _encode(body)
    return HEADER.pack(tag(kind), len(data)) + data


def _decode(data: bytes, at: int) -> tuple[Any, int]:
    mark, at = data[at : at + 1], at + 1
    if mark in _CONSTANTS:
        return _CONSTANTS[mark], at
    if mark in b"if":
        return struct.unpack_from("<q" if mark == b"i" else "<d", data, at)[0], at + 8
    if mark == b"[":
        kind, width, axes = struct.unpack_from("<cBB", data, at)
        shape = struct.unpack_from(f"<{axes}I", data, at + 3)
        at += 3 + 4 * axes
        array = np.frombuffer(data, f"<{kind.decode()}{width}", math.prod(shape), at)
        return array.reshape(shape).copy(), at + array.nbytes  # a copy is aligned, as kernels need
    (length,), at = _LENGTH.unpack_from(data, at), at + 4
    if mark == b"s":
        return data[at : at + length].decode(), at + length
    items = []
    for _ in range(length):
        item, at = _decode(data, at)
        items.append(item)
    return tuple(items), at


def decode(data: bytes) -> tuple[int, Any]:
    """A message's tag and its body, with tuples for lists and objects."""
    return HEADER.unpack_from(data)[0], _decode(data, HEADER.size)[0]


def as_received(body: Any) -> Any:
    """What its bytes hold: a copy of plain values, which shares nothing with the sender's."""
    return _decode(_encode(body), 0)[0]

"""The messages of `sharing: priced`, whose four numbers take a few bytes and not 36."""

from typing import Any, Self

import numpy as np

from netsim.protocols.linear.summary import Coded

TICK = 10**6
"""The sending time travels in milliseconds, rounded up."""


class Packet:
    """A summary, with when it was sent and how many of the client's observations the server has merged."""

    __slots__ = ("merged", "sent", "summary")

    def __init__(self, merged: int, sent: int, summary: Coded) -> None:
        self.merged, self.sent, self.summary = merged, sent, summary

    def parts(self) -> Any:
        """The numbers as bytes. A codec's body follows in the same array if it is bytes too."""
        body = self.summary.body
        head = _write([self.merged, self.sent, self.summary.count, self.summary.at])
        if isinstance(body, np.ndarray) and body.dtype == np.uint8 and body.ndim == 1:
            return np.concatenate((head, body))
        return (head, body) if self.summary.count else head

    @classmethod
    def from_parts(cls, parts: Any) -> Self:
        """The reverse of `parts`."""
        joined = isinstance(parts, np.ndarray)
        (merged, sent, count, at), rest = _read(parts if joined else parts[0], 4)
        return cls(merged, sent, Coded(count, at, rest if joined else parts[1]) if count else Coded())


MESSAGES = {"fetch": None, "upload": Packet, "push": Packet, "state": Packet}


def ticks(now: int) -> int:
    """A time as it is sent. It is never 0."""
    return now // TICK + 1


def _write(numbers: list[int]) -> np.ndarray:
    """LEB128: seven bits a byte, the lowest first, with the top bit set in all but a number's last."""
    data = []
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return np.array(data, np.uint8)


def _read(data: np.ndarray, count: int) -> tuple[list[int], np.ndarray]:
    """So many numbers, and the bytes after them."""
    numbers, start = [], 0
    for last in np.flatnonzero(data < 128)[:count].tolist():
        digits = data[start : last + 1].tolist()
        numbers.append(sum((digit & 127) << 7 * place for place, digit in enumerate(digits)))
        start = last + 1
    return numbers, data[start:]

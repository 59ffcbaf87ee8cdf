"""How long bytes take to leave a link, and the queue in front of it."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from netsim.core.settings import Cast, DataRate, Model, model_of
from netsim.core.streams import Stream
from netsim.core.units import LONGEST, NEVER, SECOND, parse_data_rate
from netsim.numerics.jit import bound, kernel

Serialiser = Callable[[int, int], int]
"""From the time at which sending starts, and the bytes to send, to the time at which it ends (ns)."""


class Link(Model):
    """The capacity of one direction of a link."""

    @abstractmethod
    def serialiser(self, stream: Stream) -> Serialiser:
        """One link's own. A call never starts before the previous one has ended."""

    @abstractmethod
    def mean_rate(self) -> float:
        """Bytes a second, in the long run."""

    def varies(self) -> bool:
        """Whether `for_client` gives clients different links."""
        return False

    def for_client(self, client: int, cast: Cast) -> "Link":
        """This client's link."""
        return self


def _constant(value: Any) -> dict[str, Any]:
    parse_data_rate(value)  # so that an error names the key that the user wrote
    return {"type": "constant", "rate": value}


AnyLink = Annotated[Link, model_of("link", short=_constant)]


class ConstantRate(Link):
    """A fixed `rate`; `10 Mbit/s` is short for it."""

    rate: DataRate

    def serialiser(self, stream: Stream) -> Serialiser:
        per_byte = SECOND / self.rate
        return lambda start, size: start + round(size * per_byte)

    def mean_rate(self) -> float:
        return self.rate


class Queue:
    """One link in a run: first come, first served, with no limit on what waits."""

    __slots__ = ("_per_byte", "_serialise", "_train", "free", "link", "longest_wait")

    def __init__(self, link: Link, stream: Stream) -> None:
        self.link, self._serialise = link, link.serialiser(stream)
        self._per_byte = SECOND / link.rate if isinstance(link, ConstantRate) else None
        self._train: Callable[..., tuple[int, int]] | None = None
        self.free = 0
        """When all that it has been given is through."""
        self.longest_wait = 0
        """That anything has had in the queue."""

    def cross(self, now: int, size: int) -> int:
        """When `size` bytes that come now are through."""
        wait = self.free - now
        if wait > self.longest_wait:
            self.longest_wait = wait
        self.free = self._serialise(self.free if wait > 0 else now, size)
        return self.free

    def cross_all(self, packets: np.ndarray, count: int) -> None:
        """Likewise for the first `count` of these records: each one's `time` becomes when it is through."""
        if self._per_byte is None:
            train = packets[:count]
            train["time"] = list(map(self.cross, train["time"].tolist(), train["size"].tolist()))
            return
        if self._train is None:
            self._train = _train_kernel(packets.dtype)
        self.free, wait = self._train(packets, count, self.free, self._per_byte)
        if wait > self.longest_wait:
            self.longest_wait = wait
        if self.free >= NEVER:
            raise OverflowError("simulated time has passed its limit: is a link's rate as you meant?")


@kernel
def _cross_at_rate(packets: np.ndarray, count: int, free: int, per_byte: float) -> tuple[int, int]:
    wait = 0
    for packet in packets[:count]:
        wait = max(wait, free - packet.time)
        free = packet.time = min(max(free, packet.time) + round(min(packet.size * per_byte, LONGEST)), NEVER)
    return free, wait


@functools.cache
def _train_kernel(record: np.dtype) -> Callable[..., tuple[int, int]]:
    return bound(_cross_at_rate, np.zeros(1, record), 0, 0, 0.0)

"""When a message arrives and what it costs: packets, queues, propagation and resends.

A message is cut into packets, each with a header, and every second packet is acknowledged by a bare
header. It crosses each link whole, first come first served. The packets lost from a flight are sent
again after a timeout that doubles each time. Their time on the links is charged with the first
flight, so a connection's timeouts overlap as they do in TCP, and no work is left out.
"""

import itertools
from collections.abc import Iterator

from netsim.core.settings import Cast
from netsim.core.streams import Stream
from netsim.core.units import SECOND
from netsim.network.links import Link
from netsim.network.loss import Channel
from netsim.network.settings import Access, ServerSide

_LONGEST_TIMEOUT = 60 * SECOND


class _Queue:
    """A link, and the time at which it is next free."""

    __slots__ = ("_free", "_serialise")

    def __init__(self, link: Link, stream: Stream) -> None:
        self._serialise = link.serialiser(stream)
        self._free = 0

    def cross(self, now: int, size: int) -> int:
        self._free = self._serialise(now if now > self._free else self._free, size)
        return self._free


def _queue(link: Link | None, stream: Stream) -> _Queue | None:
    return _Queue(link, stream) if link else None


class Gateway:
    """The server's links and processor."""

    def __init__(self, side: ServerSide, stream: Stream, cast: Cast) -> None:
        self.outgoing = _queue(side.uplink, stream / "uplink")
        self._incoming = _queue(side.downlink, stream / "downlink")
        self._work = side.processing.delays(stream / "processing", 0, cast) if side.processing else None
        self._free = 0
        self.limited = bool(self._incoming or self._work)
        """Whether a message that reaches the server may have to wait."""

    def admit(self, now: int, size: int) -> int:
        """When the server has taken in and processed `size` bytes that reach it now."""
        if self._incoming:
            now = self._incoming.cross(now, size)
        if self._work:
            now = self._free = max(now, self._free) + next(self._work)
        return now


class Route:
    """One client's reliable, ordered connection. Pairs are indexed by `up`: (down, up)."""

    __slots__ = ("_access", "_channels", "_delays", "_distance", "_gateway", "_last", "_links", "_stream")

    def __init__(
        self, access: Access, gateway: Gateway, distance: int, stream: Stream, client: int, cast: Cast
    ) -> None:
        self._access, self._gateway, self._distance, self._stream = access, gateway, distance, stream
        self._delays: Iterator[int] = (
            access.latency.delays(stream / "latency", client, cast) if access.latency else itertools.repeat(0)
        )
        self._channels: tuple[Channel, Channel] | None = None
        if access.loss and access.loss.probability:
            self._channels = (
                access.loss.channel(stream / "loss down"),
                access.loss.channel(stream / "loss up"),
            )
        self.reset()

    def reset(self) -> None:
        """Forget what was on its way."""
        access, stream = self._access, self._stream
        self._links = _queue(access.downlink, stream / "downlink"), _queue(access.uplink, stream / "uplink")
        self._last = [0, 0]

    def reconnect(self) -> tuple[int, int]:
        """The time and the bytes that it takes to connect after an outage."""
        legs = 2 * self._access.reconnect_round_trips
        return sum(next(self._delays) + self._distance for _ in range(legs)), legs * self._access.header

    def send(self, up: bool, size: int, now: int) -> tuple[int, int, int, int]:
        """Put a message of `size` bytes on its way.

        Returns when it reaches the far end, and three counts of bytes: its packets, of those the
        resent ones, and its acknowledgements.
        """
        access = self._access
        packets = -(-size // (access.mtu - access.header))
        wire = size + packets * access.header
        delay = next(self._delays) + self._distance
        resent = 0
        if self._channels:
            resent, waited = self._recover(self._channels[up], packets, wire, delay)
            wire += resent
            delay += waited
        if not up and self._gateway.outgoing:
            now = self._gateway.outgoing.cross(now, wire)
        link = self._links[up]
        arrival = (link.cross(now, wire) if link else now) + delay
        if arrival > self._last[up]:
            self._last[up] = arrival
        return self._last[up], wire, resent, (packets + 1) // 2 * access.header

    def _recover(self, channel: Channel, packets: int, wire: int, delay: int) -> tuple[int, int]:
        """The bytes resent, and the time spent in timeouts, until every packet is through."""
        mtu = self._access.mtu
        flight = [mtu] * (packets - 1) + [wire - mtu * (packets - 1)]
        timeout = max(self._access.timeout, 4 * delay)  # twice the round trip
        longest = max(timeout, _LONGEST_TIMEOUT)
        resent = waited = 0
        while flight := [flight[position] for position in channel(len(flight))]:
            resent += sum(flight)
            waited += timeout
            timeout = min(2 * timeout, longest)
        return resent, waited

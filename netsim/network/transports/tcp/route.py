"""The settings of `transport: tcp`, and a connection made of two flows."""

import itertools
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from netsim.core.units import SECOND
from netsim.network.loss import Channel
from netsim.network.transports.base import Ends, Path, Route, Sent, Transport
from netsim.network.transports.tcp.flow import Flow
from netsim.network.transports.tcp.sender import Sender, Timer

_HANDSHAKE_TIMEOUT, _LONGEST_TIMEOUT = SECOND, 60 * SECOND
_BLOCK = 64


class Tcp(Transport):
    """TCP's windows and recovery, packet by packet."""

    initial_window: Annotated[int, Field(ge=1, le=10_000)] = 10
    """In packets."""
    slow_start_after_idle: bool = True
    """Whether silence shrinks the window, as Linux's setting of this name has it."""

    def route(self, path: Path, ends: Ends) -> Route:
        return _TcpRoute(self, path, ends)


def _fates(channel: Channel) -> Iterator[bool]:
    """Whether each packet in turn is lost."""
    while True:
        block = [False] * _BLOCK
        for position in channel(_BLOCK):
            block[position] = True
        yield from block


class _TcpRoute(Route):
    __slots__ = ("_ends", "_fates", "_flows", "_links", "_path", "_settings")

    outlasts_outages = False

    def __init__(self, settings: Tcp, path: Path, ends: Ends) -> None:
        self._settings, self._path, self._ends = settings, path, ends
        self._fates = list(map(_fates, path.channels)) if path.channels else [itertools.repeat(False)] * 2
        self._flows: list[Flow | None] = [None, None]  # each is made for its first message
        self._links = path.queues()

    def reset(self) -> None:
        for flow in filter(None, self._flows):
            flow.close()
        self._flows, self._links = [None, None], self._path.queues()

    def reconnect(self) -> tuple[int, int]:
        path = self._path
        time = packets = 0
        for _ in range(path.round_trips):
            timeout = _HANDSHAKE_TIMEOUT
            while True:
                asked = not next(self._fates[True])
                packets += 1 + asked
                if asked and not next(self._fates[False]):
                    break
                time, timeout = time + timeout, min(2 * timeout, _LONGEST_TIMEOUT)
            time += next(path.delays) + next(path.delays) + self._header_time(True) + self._header_time(False)
        return time, packets * path.header

    def send(self, up: bool, size: int, now: int) -> Sent:
        path = self._path
        delay = next(path.delays)
        if reverse := self._flows[not up]:
            reverse.hurry(now)
        flow = self._flows[up] or self._open(up, delay)
        resent = flow.send(size, now, delay, self._settings.slow_start_after_idle)
        _, wire, acks = path.packed(size)
        return Sent(0, wire + acks + resent, resent)

    def _open(self, up: bool, delay: int) -> Flow:
        path, ack_time = self._path, self._header_time(not up)
        timer = Timer(2 * delay + self._header_time(up) + ack_time, path.timeout)  # as from a handshake
        sender = Sender(path.mtu - path.header, self._settings.initial_window, timer)
        flow = self._flows[up] = Flow(up, sender, path, self._links, self._fates, ack_time, self._ends)
        return flow

    def _header_time(self, up: bool) -> int:
        """How long a bare header takes on the links of one direction, at their mean rates."""
        queues = filter(None, (self._links[up], self._path.shared[up]))
        return round(sum(self._path.header * SECOND / queue.link.mean_rate() for queue in queues))

"""The server's side of the network, and each client's route to it."""

import itertools

from netsim.core.settings import Cast
from netsim.core.streams import Stream
from netsim.core.units import SECOND
from netsim.network.links import Queue
from netsim.network.settings import Access, ServerSide
from netsim.network.transports.base import Ends, Path, Route
from netsim.network.transports.simple import Simple


class Gateway:
    """The server's links and processor."""

    def __init__(self, side: ServerSide, stream: Stream, cast: Cast) -> None:
        self._outgoing = Queue(side.uplink, stream / "uplink") if side.uplink else None
        self._incoming = Queue(side.downlink, stream / "downlink") if side.downlink else None
        self._work = side.processing.delays(stream / "processing", 0, cast) if side.processing else None
        self._crossed = self._free = 0  # when the messages in hand are through its link, and processed
        self._doubts: set[str] = set()
        self.limited = bool(self._incoming or self._work)
        """Whether a message that reaches the server may have to wait."""

    def admit(self, now: int, uncrossed: int) -> int:
        """When the server has taken in and processed a message, of which so many bytes reach its link now."""
        if self._incoming and uncrossed:
            now = self._crossed = self._incoming.cross(now, uncrossed)
        self._free = max(now, self._free) + (next(self._work) if self._work else 0)
        return self._free

    def pause(self, start: int, end: int) -> None:
        """The server is away, and takes up the messages in hand where it left off."""
        if self._incoming and self._crossed >= start:
            self._crossed += end - start
            self._incoming.free += end - start
        if self._free >= start:
            self._free += end - start

    def route(
        self, access: Access, distance: int, stream: Stream, client: int, cast: Cast, ends: Ends
    ) -> Route:
        """Open a client's connection. `distance` adds to each delay, and `stream` is the client's own."""
        latency, loss = access.latency, access.loss
        delays = latency.delays(stream / "latency", client, cast) if latency else itertools.repeat(0)
        down, up = (link and link.for_client(client, cast) for link in (access.downlink, access.uplink))
        path = Path(
            delays=(delay + distance for delay in delays) if distance else delays,
            links=(down, up),
            shared=(self._outgoing, self._incoming),
            channels=(loss.channel(stream / "loss down"), loss.channel(stream / "loss up"))
            if loss and loss.probability
            else None,
            mtu=access.mtu,
            header=access.header,
            timeout=access.timeout,
            round_trips=access.reconnect_round_trips,
            stream=stream,
            doubts=self._doubts,
        )
        return (access.transport or _DEFAULT).route(path, ends)

    def doubts(self) -> list[str]:
        """Warnings, wherever the run so far has met what the model does not time well."""
        links = {"uplink": self._outgoing, "downlink": self._incoming}
        full = [f"`{key}`" for key, link in links.items() if link and link.longest_wait > _SATURATED]
        saturated = (
            f"the server's {' and '.join(full)} {'were' if len(full) > 1 else 'was'} saturated, with a queue "
            "of over 200 ms. A real link would then drop packets, or TCP resend them needlessly, "
            "so the delays are rough"
        )
        return sorted(self._doubts) + [saturated] * bool(full)


_SATURATED = SECOND // 5  # TCP's least timeout: a queue this long can set it off
_DEFAULT = Simple.model_construct()

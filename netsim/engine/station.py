"""The simulated machine under a host: its process and its timers.

For the server, also its intake and its outages.
"""

from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any

from netsim.contract.messages import Message
from netsim.contract.nodes import SERVER
from netsim.engine.clock import AVAILABILITY, DELIVERY, TIMER, Alarm, Clock, Inbox
from netsim.engine.host import ServerHost
from netsim.engine.presence import Presence
from netsim.network.gateway import Gateway
from netsim.observer.traffic import UNDELIVERED, Parcel, Traffic


class Station:
    """A node's `Transport`, but for `send`. If it can crash, `alarms` keeps those that a crash cancels."""

    __slots__ = ("_inbox", "_timers", "alarms", "clock", "node")

    def __init__(self, clock: Clock, node: int, alarms: set[Alarm] | None = None) -> None:
        self.clock, self.node, self.alarms = clock, node, alarms
        self._inbox: Inbox | None = None
        self._timers: dict[Hashable, Alarm] = {}

    now: int = property(attrgetter("clock.now"))  # type: ignore[assignment]

    def set_timer(self, key: Hashable, delay: int) -> None:
        self.cancel_timer(key)
        self._timers[key] = Alarm(self.clock, self.clock.now + delay, TIMER, self._ring, key, self.alarms)

    def cancel_timer(self, key: Hashable) -> None:
        if key in self._timers:
            self._timers.pop(key).cancel()

    def _ring(self, key: Hashable) -> None:
        del self._timers[key]
        self._post(self._time_up, key)

    def _time_up(self, key: Hashable) -> None:
        raise NotImplementedError

    def _post(self, act: Callable[[Any], Any], argument: Any = None) -> None:
        """Have the node's process, which starts on first use, call `act(argument)`."""
        (self._inbox or self._start_process()).post(act, argument)

    def _start_process(self) -> Inbox:
        self._inbox = Inbox(self.clock)
        return self._inbox


class ServerStation(Station):
    """The server's machine. `dispatch` hands a message to a client's connection, and `host` is set later.

    While it is away it keeps its state. Its timers, and the messages that queue for it, wait for its return.
    """

    __slots__ = ("_admitting", "_dispatch", "_gateway", "_paused", "_presence", "_traffic", "host")
    host: ServerHost

    def __init__(
        self,
        clock: Clock,
        gateway: Gateway,
        traffic: Traffic,
        presence: Presence,
        dispatch: Callable[[Message, int], None],
    ) -> None:
        super().__init__(clock, SERVER)
        self._gateway, self._traffic, self._dispatch = gateway, traffic, dispatch
        self._presence = presence
        self._paused = 0  # the length of all its outages that have begun
        self._admitting: dict[int, Parcel] = {}  # those that queue for its link or processor, by number

    def start(self) -> None:
        """The run begins."""
        self._post(lambda _: self.host.machine.start())

    def refresh(self) -> Presence:
        """Catch up with its timeline of outages."""
        presence = self._presence
        while self.clock.now >= presence.changes:
            if presence.advance(presence.changes):
                self._paused += presence.end - presence.start
                self._gateway.pause(presence.start, presence.end)
        return presence

    def send(self, message: Message, to: int = SERVER) -> None:
        self._dispatch(message, to)

    def arrive(self, parcel: Parcel) -> None:
        """A message reaches the server, and may have to wait for its link and processor."""
        if self._gateway.limited:
            self._admitting[parcel.number] = parcel
            self.refresh()
            admitted = self._gateway.admit(self.clock.now, parcel.wire)
            Alarm(self.clock, admitted, DELIVERY, self._admit, (parcel.number, self._paused))
        else:
            self._post(self._receive, parcel)

    def awaits(self, client: int) -> bool:
        """Whether the server needs something of this client that takes no further request."""
        return any(client in wait.clients for wait in self.host.needs())

    def close(self) -> None:
        """The run is over."""
        for parcel in self._admitting.values():
            self._traffic.ended(parcel, UNDELIVERED)
        self.host.abandon(parcel.message for parcel in self._admitting.values())

    def _admit(self, turn: tuple[int, int]) -> None:
        """A message is due, unless `_paused` has grown since its turn was set."""
        number, paused = turn
        if self.refresh().gone:
            return
        if paused == self._paused:
            self._post(self._receive, self._admitting.pop(number))
        else:
            time = self.clock.now + self._paused - paused
            Alarm(self.clock, time, AVAILABILITY, self._admit, (number, self._paused))  # before later ones

    def _ring(self, key: Hashable) -> None:
        presence = self.refresh()
        if not presence.away:
            super()._ring(key)
        elif not presence.gone:
            self.set_timer(key, presence.end - self.clock.now)

    def _receive(self, parcel: Parcel) -> None:
        self._traffic.ended(parcel, self.clock.now)
        self.host.machine.receive(parcel.message, parcel.client)

    def _time_up(self, key: Hashable) -> None:
        self.host.machine.timer(key)

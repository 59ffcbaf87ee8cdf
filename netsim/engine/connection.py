"""One client's reliable, ordered connection, through its outages.

Nothing crosses while the client is away: a message not yet sent waits, and one in flight lands after
the return. A crash loses both. Pairs are indexed by `up`: (down, up).
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from netsim.contract.nodes import Message
from netsim.core.units import NEVER
from netsim.engine.clock import AVAILABILITY, DELIVERY, Alarm
from netsim.network.transports.base import Route
from netsim.observer.traffic import UNDELIVERED, Parcel

if TYPE_CHECKING:
    from netsim.engine.client import ClientHost


class Connection:
    __slots__ = (
        "_alarms",
        "_blocked",
        "_flying",
        "_host",
        "_owed",
        "_route",
        "_run",
        "_stuck",
        "_unsent",
        "broken",
    )

    def __init__(self, host: "ClientHost") -> None:
        self._host, self._run = host, host.run
        self._route: Route | None = None
        self._unsent: list[Parcel] = []
        self._flying: tuple[list[Parcel], list[Parcel]] = [], []
        self._stuck: list[bool] = []  # the directions of landings that an outage holds up
        self._alarms: list[Alarm] = []  # what a crash cancels
        self._blocked = False
        self._owed = 0  # bytes spent on connecting, which the next message bears
        self.broken = False
        """Whether there has been an outage since it was last used."""

    def send(self, message: Message, up: bool) -> None:
        parcel = Parcel(message, self._host.node, up, self._host.now)
        if self._usable():
            self._transmit(parcel)
            return
        if message.replaces:
            self._unsent = [
                old for old in self._unsent if old.up != up or not _replaces(message, old.message)
            ]
        self._unsent.append(parcel)

    def _usable(self) -> bool:
        """Whether a message can cross now. If not, `_resume` will be called when one may."""
        if self._blocked:
            return False
        presence = self._host.presence
        if presence.away:
            return self._block(presence.end)
        if self.broken:
            self.broken = False
            if self._host.cohort.access.reconnect_round_trips:
                delay, cost = self._path().reconnect()
                self._owed += cost
                if delay:
                    return self._block(self._host.now + delay)
        return True

    def _block(self, until: int) -> bool:
        self._blocked = True
        if until < NEVER and not self._run.given_up:
            self._alarm(until, AVAILABILITY, self._resume, None)
        return False

    def _alarm(self, time: int, priority: int, act: object, argument: object) -> Alarm:
        alarm = Alarm(self._run.clock, time, priority, act, argument)  # type: ignore[arg-type]
        if self._host.crashes:
            if len(self._alarms) % 32 == 31:
                self._alarms = [pending for pending in self._alarms if pending.callbacks]
            self._alarms.append(alarm)
        return alarm

    def _resume(self, _: None) -> None:
        self._blocked = False
        self._host.refresh()
        if not (self._stuck or self._unsent) or not self._usable():
            return
        if self._stuck and self._owed:
            self._run.observer.traffic.surcharge(self._flying[self._stuck[0]][0], self._host.now, self._owed)
            self._owed = 0
        stuck, unsent, self._stuck, self._unsent = self._stuck, self._unsent, [], []
        for up in stuck:
            self._alarm(self._host.now, DELIVERY, self._land, up)
        for parcel in unsent:
            self._transmit(parcel)

    def _path(self) -> Route:
        if self._route is None:
            self._route = self._run.route(self._host)
        return self._route

    def _transmit(self, parcel: Parcel) -> None:
        now = self._host.now
        parcel.wire, cost, resent = (self._route or self._path()).send(parcel.up, parcel.message.size, now)
        self._run.observer.traffic.sent(parcel, now, cost + self._owed, resent)
        self._owed = 0
        self._flying[parcel.up].append(parcel)

    def arrives(self, up: bool, time: int) -> None:
        self._alarm(time, DELIVERY, self._land, up)

    def wake(self, time: int, act: Callable[[int], None]) -> Alarm:
        return self._alarm(time, DELIVERY, act, time)

    def resent(self, up: bool, size: int) -> None:
        if self._flying[up]:
            self._run.observer.traffic.surcharge(self._flying[up][0], self._host.now, size, resent=size)

    def _land(self, up: bool) -> None:
        """The oldest message in flight arrives, whichever one this landing was scheduled for."""
        self._host.refresh()
        if not self._flying[up]:  # a crash has just taken it
            return
        if not self._usable():
            self._stuck.append(up)
        elif up:
            self._run.server.arrive(self._flying[up].pop(0))
        else:
            self._host.deliver(self._flying[up].pop(0))

    def abandon(self) -> Iterator[Message]:
        """Give up every message that is unsent or in flight, as in a crash or at the end of the run."""
        for alarm in self._alarms:
            alarm.cancel()
        if self._route:
            self._route.reset()
        flying, unsent = [*self._flying[0], *self._flying[1]], self._unsent
        self._flying, self._unsent, self._stuck, self._alarms = ([], []), [], [], []
        self._blocked, self._owed = False, 0
        for parcel in flying:
            self._run.observer.traffic.ended(parcel, UNDELIVERED)
        return (parcel.message for parcel in flying + unsent)


def _replaces(new: Message, old: Message) -> bool:
    return old.topic == new.topic and old.kind in new.replaces and not old.carries

"""One client's reliable, ordered connection, through its outages.

Nothing crosses while either end is away, and a message not yet sent waits. One in flight lands after the
return if its route outlasts outages, and otherwise is sent again on a new connection. A crash loses both
kinds. When a message arrives and what it costs is for the `Route` to say.
"""

from collections import deque
from collections.abc import Callable, MutableSequence
from typing import Any, Protocol

from netsim.contract.messages import Message
from netsim.core.units import NEVER
from netsim.engine.clock import AVAILABILITY, DELIVERY, Alarm, Clock
from netsim.engine.outbox import Outbox
from netsim.network.transports.base import Ends, Route, Sent
from netsim.observer.traffic import UNDELIVERED, Parcel, Traffic

_MANY = 64  # in flight. A list of more is slow to take from, and a deque of fewer wastes 700 bytes a client.
_MANY_CUTS = 20
_NEVER_THROUGH = (
    f"outages cut one message short {_MANY_CUTS} times. `tcp` sends it again from its start, "
    "so one that takes longer than the time between outages never arrives"
)


class Owner(Protocol):
    """What a connection needs of the client's station, which describes these."""

    node: int
    clock: Clock
    alarms: set[Alarm] | None

    def refresh(self) -> object: ...
    def away_until(self) -> int | None: ...
    def next_outage(self) -> int: ...
    def open_route(self, ends: Ends) -> Route: ...
    def landed(self, parcel: Parcel) -> None: ...


class Connection:
    """Both directions between one client and the server. It is its route's `Ends`."""

    __slots__ = (
        *("_blocked", "_clear_until", "_clock", "_copies", "_cut_at", "_cuts", "_flying", "_outbox"),
        *("_owed", "_owner", "_route", "_stuck", "_traffic", "_wasted", "broken"),
    )

    def __init__(self, owner: Owner, traffic: Traffic) -> None:
        self._owner, self._clock, self._traffic = owner, owner.clock, traffic
        self._route: Route | None = None
        self.broken = False
        """Whether there has been an outage since it was last used."""
        self._cut_at = NEVER  # when an outage will end a route that does not outlast it
        self._copies = [0, 0]  # bytes resent after their message arrived, which the next one that way bears
        self._empty()

    def _empty(self) -> None:
        self._outbox: Outbox | None = None
        self._flying: list[MutableSequence[Parcel] | None] = [None, None]  # down and up, oldest first
        self._stuck: list[bool] = []  # the directions of landings that an outage holds up
        self._wasted: list[int] | None = None  # if those in flight must be sent again, what had left of them
        self._cuts = [0, 0]  # how often that has happened to the oldest in each direction
        self._blocked = False
        self._clear_until = 0  # messages can cross until then, when either end next leaves
        self._owed = 0  # bytes spent on connecting, which the next message bears

    def send(self, message: Message, up: bool) -> None:
        """Put a message on its way, now or as soon as it can cross."""
        now = self._clock.now
        parcel = Parcel(message, self._owner.node, up, now)
        if now < self._clear_until or self._usable():
            self._transmit(parcel, now)
        else:
            self._outbox = self._outbox or Outbox()
            self._outbox.add(parcel)

    def abandon(self) -> list[Message]:
        """Give up every message that waits or is in flight, as in a crash or at the end of the run."""
        if self._route:
            self._route.reset()
        flying = [parcel for parcels in self._flying for parcel in parcels or ()]
        unsent = self._outbox.worth_sending() if self._outbox else []
        self._empty()
        for parcel in flying:
            self._traffic.ended(parcel, UNDELIVERED)
        return [parcel.message for parcel in flying + unsent]

    # Outages

    def _usable(self) -> bool:
        """Whether a message can cross now. If not, `_resume` will be called when one may."""
        if self._blocked:
            return False
        until = self._owner.away_until()
        if until is None and self.broken:
            self.broken = False
            delay, cost = self._opened().reconnect()
            self._owed += cost
            until = self._clock.now + delay if delay else None
        if until is None:
            self._clear_until = self._owner.next_outage()
            return True
        self._blocked = True
        if until < NEVER and not self._clock.given_up:
            Alarm(self._clock, until, AVAILABILITY, self._resume, None, self._owner.alarms)
        return False

    def _resume(self, _: None) -> None:
        self._blocked = False
        self._owner.refresh()
        if not (self._stuck or self._wasted or self._outbox) or not self._usable():
            return
        now, stuck, outbox = self._clock.now, self._stuck, self._outbox
        self._stuck, self._outbox = [], None
        if stuck and self._owed:
            self._surcharge(stuck[0], self._owed, resent=0)
            self._owed = 0
        for up in stuck:
            self.arrives(up, now)
        if self._wasted:
            self._send_again(self._wasted, now)
        for parcel in outbox.worth_sending() if outbox else ():
            message = parcel.message
            if message.expires is None or now <= message.expires or len(message.carries):
                self._transmit(parcel, now)

    def _sever(self, _: Any) -> None:
        """An outage begins, and what the route had planned will not happen."""
        self._owner.refresh()
        if self._wasted or not any(self._flying):
            return
        route, now = self._opened(), self._clock.now
        sizes = [sum(parcel.message.size for parcel in flying or ()) for flying in self._flying]
        self._wasted = [max(sizes[up] - route.unsent(up, now), 0) for up in (False, True)]
        self._cuts = [cuts + bool(flying) for cuts, flying in zip(self._cuts, self._flying, strict=True)]
        if _MANY_CUTS in self._cuts:
            route.warn(_NEVER_THROUGH)
        self._usable()

    def _send_again(self, wasted: list[int], now: int) -> None:
        """Each message has been charged in full, so only the part that had left counts again."""
        self._wasted = None
        for parcel in [parcel for parcels in self._flying for parcel in parcels or ()]:
            size = parcel.message.size
            again = min(size, wasted[parcel.up])
            wasted[parcel.up] -= again
            cost = self._set_out(parcel, now).cost * again // size
            self._traffic.surcharge(parcel, now, cost + self._owed, resent=cost)
            self._owed = 0

    # Crossing

    def _opened(self) -> Route:
        if self._route is None:
            self._route = self._owner.open_route(self)
        return self._route

    def _set_out(self, parcel: Parcel, now: int) -> Sent:
        route = self._route or self._opened()
        if not route.outlasts_outages:
            self._cut_at = self._clear_until
        return route.send(parcel.up, parcel.message.size, now)

    def _transmit(self, parcel: Parcel, now: int) -> None:
        parcel.wire, cost, resent = self._set_out(parcel, now)
        copies, self._copies[parcel.up] = self._copies[parcel.up], 0
        self._traffic.sent(parcel, now, cost + copies + self._owed, resent + copies)
        self._owed = 0
        flying = self._flying[parcel.up] or []
        flying.append(parcel)
        self._flying[parcel.up] = deque(flying) if len(flying) == _MANY else flying

    def _land(self, up: bool) -> None:
        """The oldest message in flight arrives, whichever one this landing was scheduled for."""
        clear = self._clock.now < self._clear_until
        if not clear:
            self._owner.refresh()
        flying = self._flying[up]
        if not flying:  # a crash has just taken it
            return
        if not (clear or self._usable()):
            self._stuck.append(up)
            return
        parcel = flying[0]
        del flying[0]
        self._cuts[up] = 0
        self._flying[up] = flying or None
        self._owner.landed(parcel)

    def _surcharge(self, up: bool, size: int, resent: int) -> None:
        if flying := self._flying[up]:
            self._traffic.surcharge(flying[0], self._clock.now, size, resent)

    # What the route asks

    def arrives(self, up: bool, time: int) -> None:
        self._unless_cut(time, self._land, up)

    def wake(self, time: int, act: Callable[[int], None]) -> Alarm:
        return self._unless_cut(time, self._wake_route, act)

    def resent(self, up: bool, size: int) -> None:
        if self._flying[up]:
            self._surcharge(up, size, resent=size)
        else:
            self._copies[up] += size

    def _unless_cut(self, time: int, act: Callable[[Any], None], argument: Any) -> Alarm:
        if time < self._cut_at:
            return Alarm(self._clock, time, DELIVERY, act, argument, self._owner.alarms)
        return Alarm(self._clock, self._cut_at, AVAILABILITY, self._sever, None, self._owner.alarms)

    def _wake_route(self, act: Callable[[int], None]) -> None:
        if max(self._cuts) < _MANY_CUTS:  # or they may have no end, and must use up the ending's patience
            self._clock.packet_steps += 1
        act(self._clock.now)

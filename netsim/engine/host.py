"""What runs a node: its process, its timers, and the `Port` that it acts through."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from netsim.contract.nodes import SERVER, Message
from netsim.engine.clock import DELIVERY, TIMER, Alarm, Inbox
from netsim.observer.ledger import BrokenContract
from netsim.observer.traffic import Parcel

if TYPE_CHECKING:
    from netsim.engine.simulation import Run


class Host:
    __slots__ = ("_clock", "_timers", "node", "post", "run")

    def __init__(self, run: "Run", node: int) -> None:
        self.run, self.node, self._clock = run, node, run.clock
        self.post: Callable[[Any, Any], None] = self._first_post
        """Have the node's process, which starts on first use, call `act(argument)`."""
        self._timers: dict[Hashable, Alarm] = {}

    now: Any = property(attrgetter("_clock._now"))  # it is read often, and this way costs no Python call

    def _first_post(self, act: Any, argument: Any) -> None:
        self.post = Inbox(self._clock).post
        self.post(act, argument)

    def set_timer(self, key: Hashable, delay: int) -> None:
        if delay < 0:
            raise BrokenContract(f"a timer cannot be set for {delay} ns")
        self.cancel_timer(key)
        self._timers[key] = Alarm(self._clock, self.now + int(delay), TIMER, self._ring, key)

    def cancel_timer(self, key: Hashable) -> None:
        if key in self._timers:
            self._timers.pop(key).cancel()

    def _ring(self, key: Hashable) -> None:
        del self._timers[key]
        self.post(self._time_up, key)

    def _time_up(self, key: Hashable) -> None:
        raise NotImplementedError

    def updated(self, layer: int) -> int:
        return self.run.observer.decisions.updated(layer, self.now)

    def merged(self, ids: Iterable[int]) -> None:
        self.run.observer.ledger.settle(ids, "merged")

    def discarded(self, ids: Iterable[int], why: str) -> None:
        if why not in ("lost", "unused"):
            raise BrokenContract(f"an observation is discarded as 'lost' or 'unused', not '{why}'")
        self.run.observer.ledger.settle(ids, why)

    def present(self) -> list[int]:
        return [
            client for client in range(self.run.task.clients) if not self.run.client(client).refresh().away
        ]

    def record(self, table: str, row: Mapping[str, Any]) -> None:
        self.run.observer.record(table, row)

    def finish(self, answer: Any) -> None:
        self.run.answer, self.run.finished = answer, True
        self._clock.stop()


class ServerHost(Host):
    __slots__ = ("admitting", "machine")

    def __init__(self, run: "Run") -> None:
        super().__init__(run, SERVER)
        self.admitting: dict[int, Parcel] = {}
        """Messages that have reached the server, and queue for its link or processor."""
        self.machine = run.deployment.server(self)

    def start(self) -> None:
        self.post(lambda _: self.machine.start(), None)

    def send(self, message: Message, to: int = SERVER) -> None:
        if not 0 <= to < self.run.task.clients:
            raise BrokenContract(f"the server sends to a client's number, not to {to}")
        message.stamp = self.now
        self.run.client(int(to)).accept(message)

    def arrive(self, parcel: Parcel) -> None:
        if self.run.gateway.limited:
            self.admitting[parcel.number] = parcel
            Alarm(
                self._clock,
                self.run.gateway.admit(self.now, parcel.wire),
                DELIVERY,
                self._admit,
                parcel.number,
            )
        else:
            self.post(self._receive, parcel)

    def _admit(self, number: int) -> None:
        self.post(self._receive, self.admitting.pop(number))

    def _receive(self, parcel: Parcel) -> None:
        self.run.observer.traffic.ended(parcel, self.now)
        self.machine.receive(parcel.message, parcel.client)

    def _time_up(self, key: Hashable) -> None:
        self.machine.timer(key)

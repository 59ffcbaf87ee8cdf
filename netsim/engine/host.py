"""What runs a protocol's node. A host is that node's `Port`, made of a transport, a probe and a roster.

It knows no clock and no network: whatever gives it a transport also calls it when a message or a timer comes.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter
from typing import Any

from netsim.contract.messages import Message
from netsim.contract.nodes import SERVER, Port, Roster, Server, Transport, Wait
from netsim.observer.ledger import BrokenContract
from netsim.observer.probe import RunProbe


class Host:
    """The members of `Port` that the server and the clients share. `netsim.contract.nodes` describes them."""

    __slots__ = ("_probe", "_roster", "_transport", "node")

    def __init__(self, transport: Transport, probe: RunProbe, roster: Roster) -> None:
        self._transport, self._probe, self._roster = transport, probe, roster
        self.node = transport.node

    now: int = property(attrgetter("_transport.now"))  # type: ignore[assignment]

    def set_timer(self, key: Hashable, delay: int) -> None:
        if delay < 0:
            raise BrokenContract(f"a timer cannot be set for {delay} ns")
        self._transport.set_timer(key, int(delay))

    def cancel_timer(self, key: Hashable) -> None:
        self._transport.cancel_timer(key)

    def updated(self, layer: int) -> int:
        return self._probe.updated(layer)

    def merged(self, ids: Iterable[int]) -> None:
        self._probe.merged(ids)

    def discarded(self, ids: Iterable[int], why: str) -> None:
        self._probe.discarded(ids, why)

    def record(self, table: str, row: Mapping[str, Any]) -> None:
        self._probe.record(table, row)

    def finish(self, answer: Any) -> None:
        self._probe.finish(answer)

    def present(self) -> list[int]:
        return self._roster.present()


class ServerHost(Host):
    """Runs the protocol's `Server`, which may send to any of so many `clients`."""

    __slots__ = ("_clients", "machine")

    def __init__(
        self,
        transport: Transport,
        probe: RunProbe,
        roster: Roster,
        build: Callable[[Port], Server],
        clients: int,
    ) -> None:
        super().__init__(transport, probe, roster)
        self._clients = clients
        self.machine = build(self)

    def send(self, message: Message, to: int = SERVER) -> None:
        if not 0 <= to < self._clients:
            raise BrokenContract(f"the server sends to a client's number, not to {to}")
        message.stamp = self._transport.now
        self._transport.send(message, int(to))

    def needs(self) -> list[Wait]:
        """What the server waits for that clients can give with no further request."""
        return [wait for wait in self.machine.waits_for() if not wait.needs_requests]

    def abandon(self, messages: Iterable[Message]) -> None:
        """The run is over: what the server holds is pending, and so is what these messages carry."""
        for message in messages:
            self._probe.ledger.settle(message.carries, "pending")
        self._probe.ledger.settle(self.machine.held(), "pending")

"""The host of a client that has the server decide.

- A request is served when its arm arrives. Its wait ends then, and its regret is that of then.
- One whose client gives up, or crashes, is unserved. So is one that still waits at the end.
"""

from collections.abc import Iterable
from typing import Any, cast

from netsim.contract.asking import AskingClient
from netsim.contract.messages import Message
from netsim.contract.nodes import Client
from netsim.engine.client import ClientHost, detached
from netsim.observer.decisions import Request


class AskingHost(ClientHost):
    """Runs an `AskingClient`. Where its base would serve a request, it has the client ask."""

    __slots__ = ("_asked",)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._asked: dict[int, Request] = {}

    def abandon(self, messages: Iterable[Message], fate: str) -> None:
        for request in self._asked.values():
            self.refuse(request)
        self._asked.clear()
        super().abandon(messages, fate)

    def serve_queue(self) -> None:
        self._take_outcome()
        super().serve_queue()

    def _serve(self, machine: Client, request: Request, now: int) -> None:
        number, arrived, draws, _, _ = request = detached(request)
        self._asked[number] = request
        cast(AskingClient, machine).ask(number, draws.contexts[0], arrived)
        self._report_exchange()
        self._take_outcome()

    def _take_outcome(self) -> None:
        machine = cast(AskingClient | None, self.machine)
        if machine and machine.outcome:
            (number, answered), machine.outcome = machine.outcome, None
            request = self._asked.pop(number)
            if answered:
                super()._serve(machine, self._revised(request), self.now)
            else:
                self.refuse(request)

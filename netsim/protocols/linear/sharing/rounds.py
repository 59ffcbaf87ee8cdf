"""Synchronous sharing: each layer has its own numbered rounds.

1. A client decides on snapshot + sent + fresh. Its exchange in a layer is open from its trigger or
   answer until the result of that round, or of a later one, arrives.
2. With none open, it triggers when n · log(det(all it holds) / det(snapshot)) > D, where n counts the
   requests served since it installed the layer's last result.
3. A trigger for the next round opens it, and the server calls the clients. Any other opens none.
4. A called client uploads that layer's fresh data, even if empty.
5. The round closes on its quorum or its deadline. The result says which uploads are settled.
6. A late upload joins the next result, or is discarded.
7. The answer to a `fetch` holds the snapshots and round numbers; unanswered calls follow it.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

from netsim.contract.nodes import Deployment, Message, Port, Server, Task, Wait
from netsim.core.settings import NonNegative, Period, Share
from netsim.core.streams import Stream
from netsim.core.units import SECOND
from netsim.protocols.linear.ridge import EagerClient, Federated, Kit, Store


def share_of(share: float, count: int) -> int:
    """Rounded up; 0.7 of 10 is 7, whatever floating point says."""
    return math.ceil(round(share * count, 9))


def record_round(
    port: Port, layer: int, number: int, opened: int, called: int, answered: int, cause: str | None
) -> None:
    """Add a round to the `rounds` table: one that closes now, or with no `cause`, one that never did."""
    row = {
        "layer": layer,
        "round": number,
        "opened_s": opened / SECOND,
        "closed_s": port.now / SECOND if cause else math.nan,
        "called": called,
        "answered": answered,
        "closed_by": cause,
    }
    port.record("rounds", row)


class Synchronous(Federated):
    """The settings of synchronous sharing. `threshold` is the paper's D."""

    threshold: NonNegative | None = None
    deadline: Period | None = None
    quorum: Share = 1
    late: Literal["merge", "discard"] = "merge"
    call: Literal["all", "present"] = "all"
    sample: Share = 1
    """The share of those clients, drawn anew for each round, that are called."""

    def _threshold(self, task: Task) -> float:
        each = task.requests / task.clients
        default = each * math.log(max(each, math.e)) / (task.dimension**2 * task.clients)
        return default if self.threshold is None else self.threshold

    def suits(self, task: Task) -> Iterable[str]:
        yield from super().suits(task)
        if self.threshold is None:
            yield f"threshold = {self._threshold(task):.4g} (default: T_c ln T_c / (d² M))"

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        kit, threshold, fetches = self.kit(task), self._threshold(task), self.on_join == "fetch"
        return Deployment(
            lambda port: RoundServer(port, kit, self, task.clients, stream),
            lambda port: RoundClient(port, kit, threshold, fetches),
            kit.learner.layers,
            self.while_waiting,
            self.half_life,
        )


class RoundClient(EagerClient):
    def __init__(self, port: Port, kit: Kit, threshold: float, fetches: bool) -> None:
        super().__init__(port, kit)
        self.waiting = False
        self._threshold, self._fetches = threshold, fetches
        self._fetching = False
        self._served = 0
        self._served_at_result = [0] * kit.learner.layers
        self._closed = [0] * kit.learner.layers  # the last round that it knows to be closed
        self._answered = [0] * kit.learner.layers
        self._open: dict[int, int] = {}  # for each layer with an exchange open, the round that closes it

    def start(self, rejoined: bool) -> None:
        if rejoined:
            self._fetch()

    def appeared(self) -> None:
        if self._fetches and not self._fetching:
            self._fetch()

    def _fetch(self) -> None:
        self.waiting = self._fetching = True
        self.port.send(Message("fetch"))

    def observed(self, layer: int) -> None:
        self._served += 1
        if layer in self._open or self._fetching:
            return
        if (self._served - self._served_at_result[layer]) * self.gain(layer) > self._threshold:
            self._open[layer], self.waiting = self._closed[layer] + 1, True
            self.port.send(Message("trigger", (layer, self._open[layer])))

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "call":
            self._answer(*message.body)
        elif message.kind == "result":
            self._install(message.stamp, *message.body)
        else:
            self._fetching = False
            for result in message.body:
                self._install(message.stamp, *result)
        self.waiting = self._fetching or bool(self._open)

    def _answer(self, layer: int, number: int) -> None:
        if number > self._answered[layer]:  # a call repeated after a fetch may cross the answer
            self._answered[layer] = self._open[layer] = number
            batch = self.hand_over(layer, number)
            body = layer, number, self.kit.codec.batch(batch, self.port.now)
            self.port.send(Message("upload", body, carries=batch.ids, exchange=True))

    def _install(self, stamp: int, layer: int, number: int, through: int, snapshot: Any) -> None:
        self.install(layer, snapshot, stamp)
        self.settle(layer, through)
        if number > self._closed[layer]:
            self._closed[layer], self._served_at_result[layer] = number, self._served
        if self._open.get(layer, math.inf) <= number:
            del self._open[layer]


class _Round:
    """An open round."""

    def __init__(self, number: int, opened: int, called: list[int], quorum: float) -> None:
        self.number, self.opened, self.called = number, opened, len(called)
        self.silent = set(called)
        self.audience = set(called)
        """Who gets the result: those called, and those who triggered."""
        self.needed = share_of(quorum, len(called))

    @property
    def answered(self) -> int:
        return self.called - len(self.silent)


class RoundServer(Server):
    def __init__(self, port: Port, kit: Kit, settings: Synchronous, clients: int, stream: Stream) -> None:
        self.port = port
        self._settings, self._clients, self._rng = settings, clients, (stream / "sample").rng()
        self._selective = settings.call == "present" or settings.sample < 1
        self._store = Store(port, kit)
        layers = range(kit.learner.layers)
        self._closed = [0 for _ in layers]
        self._rounds: dict[int, _Round] = {}
        self._uploads: list[list[tuple[int, Message]]] = [[] for _ in layers]  # for the next result
        self._through: list[dict[int, int]] = [{} for _ in layers]  # each client's last settled upload

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "trigger":
            self._triggered(sender, *message.body)
        elif message.kind == "upload":
            self._uploaded(sender, message)
        else:
            state = [self._result(layer, sender) for layer in range(len(self._closed))]
            self.port.send(Message("state", state), sender)
            for layer, current in sorted(self._rounds.items()):
                if sender in current.silent:
                    self.port.send(self._call(layer), sender)

    def _triggered(self, sender: int, layer: int, number: int) -> None:
        if number <= self._closed[layer]:
            if self._selective:  # otherwise that round's result is already on its way
                self._send_result(layer, sender)
        elif layer in self._rounds:
            self._rounds[layer].audience.add(sender)
        else:
            self._open(layer, sender)

    def _open(self, layer: int, sender: int) -> None:
        settings = self._settings
        called = (
            sorted({*self.port.present(), sender}) if settings.call == "present" else [*range(self._clients)]
        )
        if settings.sample < 1:
            drawn = self._rng.choice(called, max(1, share_of(settings.sample, len(called))), replace=False)
            called = sorted(drawn.tolist())
        self._rounds[layer] = _Round(self._closed[layer] + 1, self.port.now, called, settings.quorum)
        self._rounds[layer].audience.add(sender)
        if settings.deadline:
            self.port.set_timer(layer, settings.deadline)
        call = self._call(layer)
        for client in called:
            self.port.send(call, client)

    def _call(self, layer: int) -> Message:
        return Message("call", (layer, self._rounds[layer].number), topic=layer, replaces=("call",))

    def _uploaded(self, sender: int, message: Message) -> None:
        layer, number, _ = message.body
        current = self._rounds.get(layer)
        if current and current.number == number:
            self._uploads[layer].append((sender, message))
            current.silent.discard(sender)
            if current.answered >= current.needed:
                self._close(layer, "quorum")
        elif self._settings.late == "merge":
            self._uploads[layer].append((sender, message))
        else:
            self.port.discarded(message.carries, "lost")
            self._through[layer][sender] = number

    def timer(self, key: Hashable) -> None:
        assert isinstance(key, int)
        self._close(key, "deadline")

    def _close(self, layer: int, cause: str) -> None:
        self.port.cancel_timer(layer)
        self._record(layer, cause)
        closing, uploads = self._rounds.pop(layer), self._uploads[layer]
        self._closed[layer], self._uploads[layer] = closing.number, []
        self._store.merge(layer, [message.body[2] for _, message in uploads])
        for sender, message in uploads:
            self.port.merged(message.carries)
            self._through[layer][sender] = message.body[1]
        for client in sorted(closing.audience):
            self._send_result(layer, client)

    def _result(self, layer: int, client: int) -> tuple[Any, ...]:
        return layer, self._closed[layer], self._through[layer].get(client, 0), self._store.snapshots[layer]

    def _send_result(self, layer: int, client: int) -> None:
        current = self._rounds.get(layer)
        # A result makes the calls of closed rounds pointless, but not the call of one still open.
        replaces = ("result",) if current and client in current.silent else ("result", "call")
        self.port.send(Message("result", self._result(layer, client), topic=layer, replaces=replaces), client)

    def _record(self, layer: int, cause: str | None) -> None:
        current = self._rounds[layer]
        record_round(
            self.port, layer, current.number, current.opened, current.called, current.answered, cause
        )

    def held(self) -> Iterable[int]:
        return [each for uploads in self._uploads for _, message in uploads for each in message.carries]

    def waits_for(self) -> Iterable[Wait]:
        return [Wait(f"layer {layer}", current.silent) for layer, current in sorted(self._rounds.items())]

    def end(self) -> Mapping[str, Any]:
        for layer in sorted(self._rounds):
            self._record(layer, None)
        return {"rounds": sum(self._closed)}

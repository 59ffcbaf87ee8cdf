"""Asynchronous sharing: each client exchanges with the server on its own.

1. A client decides on its snapshot alone, and has at most one exchange open.
2. When its upload rule is met in the layer just played, it uploads the fresh data of all layers.
3. The server merges them and answers that client with its state.
4. The client installs the state, tests every layer again, and uploads at once if one passes.
5. A `fetch` is an exchange with nothing to merge.
"""

from collections.abc import Hashable, Iterable
from typing import Self

from pydantic import model_validator

from netsim.contract.nodes import Deployment, Message, Port, Server, Task
from netsim.core.settings import NonNegative
from netsim.core.streams import Stream
from netsim.protocols.linear.ridge import Federated, Kit, LazyClient, Store
from netsim.protocols.linear.sharing.upload_rules import AnyUploadRule, Backlog, Determinant, UploadRule


class Asynchronous(Federated):
    """The settings of asynchronous sharing. `threshold` is short for the determinant rule's."""

    threshold: NonNegative | None = None
    upload: AnyUploadRule | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.upload:
            self.refuse(["threshold"], "beside `upload`")
        return self

    def _rule(self) -> UploadRule:
        return self.upload or Determinant(threshold=self.threshold)

    def suits(self, task: Task) -> Iterable[str]:
        yield from super().suits(task)
        rule = self._rule()
        if isinstance(rule, Determinant) and rule.threshold is None:
            yield f"threshold = {task.clients**-2:.4g} (default: 1 / clients²)"

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        kit, rule, fetches = self.kit(task), self._rule(), self.on_join == "fetch"
        return Deployment(
            lambda port: UploadServer(port, kit),
            lambda port: UploadClient(port, kit, rule, task.clients, fetches),
            kit.learner.layers,
            self.while_waiting,
            self.half_life,
        )


class UploadClient(LazyClient):
    def __init__(self, port: Port, kit: Kit, rule: UploadRule, clients: int, fetches: bool) -> None:
        super().__init__(port, kit)
        self.waiting = False
        self._rule, self._fetches = rule, fetches
        self._timed = type(rule).patience is not UploadRule.patience
        if type(rule) is Determinant and not (kit.space.fades or self._eager):
            self.notable_gain = rule.level(clients)
        self._backlog = Backlog(self, clients)
        self._alarm: int | None = None

    def start(self, rejoined: bool) -> None:
        if rejoined:
            self._open(Message("fetch"))

    def appeared(self) -> None:
        if self._fetches and not self.waiting:
            self._open(Message("fetch"))

    def observed(self, layer: int) -> None:
        if not self.waiting:
            self._backlog.layer = layer
            if self._rule.due(self._backlog):
                self._upload()
            elif self._timed:
                self._ask_later()

    def receive(self, message: Message, sender: int) -> None:
        self.install_all(message.body, message.stamp)
        self.waiting = False
        self._test_all()

    def timer(self, key: Hashable) -> None:
        self._alarm = None
        self._test_all()

    def _test_all(self) -> None:
        for layer in sorted(self.fresh):
            if not self.waiting and self.fresh[layer].gain >= self.notable_gain:
                self.observed(layer)

    def _ask_later(self) -> None:
        delay = self._rule.patience(self._backlog)
        if delay is not None and (self._alarm is None or self.port.now + delay < self._alarm):
            self._alarm = self.port.now + max(1, delay)
            self.port.set_timer("upload", max(1, delay))

    def _upload(self) -> None:
        now, body, carries = self.port.now, [], []
        for layer, batch in sorted(self.fresh.items()):
            body.append((layer, self.kit.codec.batch(batch, now)))
            carries += batch.ids
        self.fresh = {}
        self._backlog.since = now
        self._open(Message("upload", body, carries=carries, exchange=True))

    def _open(self, message: Message) -> None:
        self.waiting = True
        if self._alarm is not None:
            self._alarm = None
            self.port.cancel_timer("upload")
        self.port.send(message)


class UploadServer(Server):
    def __init__(self, port: Port, kit: Kit) -> None:
        self.port = port
        self._store = Store(port, kit)

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "upload":
            for layer, summary in message.body:
                self._store.merge(layer, (summary,))
            self.port.merged(message.carries)
        self.port.send(Message("state", tuple(self._store.snapshots)), sender)

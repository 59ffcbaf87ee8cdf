"""Async-LinUCB (Li and Wang 2022): uploads have no answer, and the server pushes on its own.

1. A client decides on snapshot + sent + fresh.
2. It uploads when its fresh data raise its determinant by a factor above γ_U.
3. The server merges the upload. It then pushes to each client for which the data that the client
   lacks raise the server's determinant by a factor above γ_D.
4. A push is the server's whole state, and the number of that client's last upload in it. That is
   the size of the difference, and a newer push can replace one that still waits for a connection.
5. A `fetch` is the only exchange that stays open. It is answered with the same content as a push.
"""

import math
from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from netsim.contract.nodes import Deployment, Message, Port, Server, Task
from netsim.core.streams import Stream
from netsim.protocols.linear.learners.linucb import Optimistic
from netsim.protocols.linear.ridge import EagerClient, Federated, Kit, Store
from netsim.protocols.linear.sharing.upload_rules import AnyUploadRule, Determinant, UploadRule
from netsim.protocols.linear.sharing.uploads import UploadClient
from netsim.protocols.linear.statistics import Batch, Fit, Summary

_Factor = Annotated[float, Field(ge=1)]


class AsyncLinUCB(Optimistic, Federated):
    """LinUCB on all that a client holds; clients upload, and the server pushes, each by its own test."""

    gamma_up: _Factor | None = None
    gamma_down: _Factor | None = None
    upload: AnyUploadRule | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.upload:
            self.refuse(["gamma_up"], "beside `upload`")
        return self

    def suits(self, task: Task) -> Iterable[str]:
        yield from super().suits(task)
        for key, given in (("gamma_up", self.gamma_up or self.upload), ("gamma_down", self.gamma_down)):
            if not given:
                yield f"{key} = {_default(task):.6g} (default: exp(1 / clients))"

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        kit, fetches = self.kit(task), self.on_join == "fetch"
        rule = self.upload or Determinant(threshold=(self.gamma_up or _default(task)) - 1)
        return Deployment(
            lambda port: PushServer(port, kit, self.gamma_down or _default(task), task.clients),
            lambda port: PushClient(port, kit, rule, task.clients, fetches),
            1,
            self.while_waiting,
            self.half_life,
        )


def _default(task: Task) -> float:
    return math.exp(1 / task.clients)


class PushClient(UploadClient, EagerClient):
    def __init__(self, port: Port, kit: Kit, rule: UploadRule, clients: int, fetches: bool) -> None:
        super().__init__(port, kit, rule, clients, fetches)
        self._uploads = 0
        self._rebase(kit.space.empty)

    def _rebase(self, shared: Summary) -> None:
        """`shared` is snapshot + sent, against which fresh data are measured."""
        self._shared = shared
        self._shared_logdet: float | None = None
        self._use(0, None)

    def _snapshot_logdet(self, layer: int) -> float:
        if self._shared_logdet is None or self.kit.space.fades:
            self._shared_logdet = self.kit.space.logdet(self._shared, self.port.now)
        return self._shared_logdet

    def _solve(self, layer: int) -> Fit:
        space, now = self.kit.space, self.port.now
        fresh = [batch.summary(now) for batch in self.fresh.values()]
        return space.solve(space.total((self._shared, *fresh), now), now)

    def _absorb(self, layer: int, batch: Batch, reward: float, weight: float) -> None:
        super()._absorb(layer, batch, reward, weight)
        batch.gain = math.inf  # no bound is needed: the fit has the exact gain at hand

    def _upload(self) -> None:
        now = self._backlog.since = self.port.now
        self._uploads += 1
        batch = self.hand_over(0, self._uploads)
        self._rebase(self.kit.space.total((self._shared, batch.summary(now)), now))
        body = self._uploads, self.kit.codec.batch(batch, now)
        self._open(Message("upload", body, carries=batch.ids, exchange=True))
        self.waiting = False

    def receive(self, message: Message, sender: int) -> None:
        (through, snapshot), now = message.body, self.port.now
        if message.kind == "state":
            self.waiting = False
            self._uploads = through  # after a crash, its numbers go on from the server's
        self.install(0, snapshot, message.stamp)
        self.settle(0, through)
        sent = [batch.summary(now) for _, batch in self.sent.get(0, ())]
        self._rebase(self.kit.space.total((snapshot, *sent), now))
        self._test_all()


class PushServer(Server):
    def __init__(self, port: Port, kit: Kit, gamma_down: float, clients: int) -> None:
        self.port, self._space, self._level = port, kit.space, math.log(gamma_down)
        self._store = Store(port, kit)
        self._through = [0] * clients
        self._views: list[Summary] = [kit.space.empty] * clients
        """What each client has of the server's data: its last push, and its uploads since."""
        self._logdets = np.zeros(clients)

    def receive(self, message: Message, sender: int) -> None:
        space, now = self._space, self.port.now
        if message.kind == "fetch":
            self._send("state", sender, space.logdet(self._store.totals[0], now))
            return
        self._through[sender], summary = message.body
        self._store.merge(0, (summary,))
        self.port.merged(message.carries)
        self._views[sender] = space.total((self._views[sender], summary), now)
        self._logdets[sender] = space.logdet(self._views[sender], now)
        if space.fades:  # fading only lowers the factors, so between uploads there is nothing to test
            logdets = {view: space.logdet(view, now) for view in set(self._views)}
            self._logdets[:] = [logdets[view] for view in self._views]
        total = self._store.totals[0]
        logdet = space.logdet(total, now)
        for client in np.flatnonzero(logdet - self._logdets > self._level).tolist():
            if self._views[client].count < total.count:  # or rounding alone would pass γ_D = 1
                self._send("push", client, logdet)

    def _send(self, kind: str, client: int, logdet: float) -> None:
        self._views[client], self._logdets[client] = self._store.totals[0], logdet
        body = self._through[client], self._store.snapshots[0]
        self.port.send(Message(kind, body, replaces=("push",)), client)

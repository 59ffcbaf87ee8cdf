"""The server's side of phased sampling. `netsim.protocols.collaborative.sampling` has the rules."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from netsim.contract.messages import Message
from netsim.contract.nodes import Port, Server, Task, Wait
from netsim.protocols.collaborative.records import Timesheet, record_arms
from netsim.protocols.collaborative.sampling import Order, State, Upload
from netsim.protocols.rounds import record_round


class Coordinator(Server):
    """The tally, by arm and agent, and the rules for when a phase has sampled enough."""

    def __init__(self, port: Port, task: Task, deadline: int | None, phase: int) -> None:
        self.port, self.deadline = port, deadline
        self.phase = phase
        self.rounds = 0
        """The phases that have closed, but for a first draw."""
        shape = task.arms, task.clients
        self.counts, self.sums = np.zeros(shape, np.int64), np.zeros(shape)
        self.targets = np.zeros(shape, np.int64)
        self.active = np.ones(shape, bool)
        self.owing: set[int] | None = None
        """The agents that are short of their targets; None unless a phase is sampling."""
        self._asked: set[int] = set()  # who had work when targets last rose
        self._heard: set[int] = set()
        self._opened, self._called, self._overdue = 0, 0, False
        self._timesheet = Timesheet(task.clients)
        self._answered: int | None = None

    def orders(self, client: int) -> list[Order]:
        """The messages that bring a rejoined agent up to date."""
        raise NotImplementedError

    def sampled(self, advance: bool) -> None:
        """The phase's sampling has ended. `advance` says whether the next phase's targets should rise."""
        raise NotImplementedError

    def means(self) -> np.ndarray:
        """Of the rewards that have reached the server, by arm and agent."""
        return self.sums / np.maximum(self.counts, 1)

    def collect(self, advanced: bool) -> None:
        """Wait for `targets` to be met."""
        self.owing = set(np.flatnonzero((self.counts < self.targets).any(axis=0)).tolist())
        self._heard, self._opened, self._called = set(), self.port.now, len(self.owing)
        if advanced:
            self._asked = set(self.owing)
        if self.owing:
            self._start_deadline()
        else:
            self._close("quorum", True)

    def _start_deadline(self) -> None:
        self._overdue = False
        if self.deadline:
            self.port.set_timer("sampling", self.deadline)

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "fetch":
            body = State(self.counts[:, sender].copy(), self.sums[:, sender].copy(), self.orders(sender))
            self.port.send(Message("state", body), sender)
            return
        upload: Upload = message.body
        self.counts[:, sender] += upload.counts
        self.sums[:, sender] += upload.sums
        self._timesheet.add(upload.spans)
        self.port.merged(message.carries)
        self._heard.add(sender)
        if self._overdue:
            self._start_deadline()
        self.review(sender)

    def review(self, client: int) -> None:
        """The agent's counts or targets have changed."""
        if self.owing and (self.counts[:, client] >= self.targets[:, client]).all():
            self.owing.discard(client)
            if not self.owing:
                self._close("quorum", True)

    def timer(self, key: Hashable) -> None:
        if not self.owing:
            return
        advance = bool(self._asked - self.owing) and not self._heard & self.owing
        if advance or self._heard:
            self._close("deadline", advance)
        else:
            self._overdue = True

    def _close(self, cause: str, advance: bool) -> None:
        self.port.cancel_timer("sampling")
        self._record_round(cause)
        self.owing, self._overdue, self.rounds = None, False, self.phase
        self.sampled(advance)

    def _record_round(self, cause: str | None) -> None:
        answered = self._called - len(self.owing or ())
        record_round(self.port, 0, self.phase, self._opened, self._called, answered, cause)

    def record_phase(self) -> None:
        """Add each agent's row to the `phases` table."""
        for client, samples in enumerate(self.counts.sum(axis=0)):
            record_arms(self.port, self.phase, client, self.active[:, client], samples)

    def conclude(self, answer: Any) -> None:
        """End the run with this answer."""
        self._answered = self.port.now
        self.port.finish(answer)

    def waits_for(self) -> Iterable[Wait]:
        # With a deadline, the absent hold nothing up while any agent that is here has work.
        if self.owing and not (self.deadline and self.owing.intersection(self.port.present())):
            yield Wait(f"phase {self.phase}", sorted(self.owing), needs_requests=True)

    def end(self) -> Mapping[str, Any]:
        if self.owing:
            self._record_round(None)
        return {"rounds": self.rounds, **self._timesheet.columns(self._answered)}

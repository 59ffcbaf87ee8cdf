"""Phased sampling, which the collaborative protocols share: agents pull up to targets, and a server tallies.

1. A target is a count of an agent's pulls of an arm since the start, so a plan can be missed or repeated.
2. An agent uploads when it has met its targets. With a deadline it also uploads every half deadline.
3. A phase's sampling ends when the server has every target's worth, or at its deadline.
4. Targets rise only if some agent has met its own and none that was heard in the phase is short of them.
   So the slow are waited for, and the absent are not.
5. A deadline that finds nothing to act on ends no phase; the next upload starts it again.
6. An agent back from a crash fetches what the server has of its samples, and goes on from there.
"""

from array import array
from collections.abc import Hashable, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Client, Message, Port, Server, Task, Wait
from netsim.core.errors import InputError
from netsim.core.units import SECOND

Delta = Annotated[float, Field(ge=1e-300, lt=1)]
MOST_PULLS = 2.0**50  # far beyond any run, and safe to add up
_BATCH = 2048


def weights_of(task: Task, protocol: str) -> np.ndarray:
    if "weights" not in task.facts:
        raise InputError(f"{protocol} needs the problem `collaborative`, with its means and weights", "type")
    return task.facts["weights"]


def variances(counts: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Of the mixed estimates, Σ_n w_nm² / counts_kn: infinite while an agent that matters has no sample."""
    return np.where((counts == 0) @ (squares > 0), np.inf, (1 / np.maximum(counts, 1)) @ squares)


def survivors(active: np.ndarray, estimates: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The active arms, along the first axis, whose intervals reach the highest lower end among them."""
    return active & (estimates + widths >= np.where(active, estimates - widths, -np.inf).max(axis=0))


def record_arms(port: Port, phase: int, client: int, active: np.ndarray, samples: int) -> None:
    row = {
        "phase": phase,
        "client": client,
        "time_s": port.now / SECOND,
        "active_arms": int(active.sum()),
        "arms": " ".join(map(str, np.flatnonzero(active))),
        "samples": int(samples),
    }
    port.record("phases", row)


class Agent(Client):
    """Pulls arms until its counts meet its targets, and is idle otherwise."""

    def __init__(self, port: Port, arms: int) -> None:
        self.port = port
        self.counts, self.sums = [0] * arms, [0.0] * arms
        self.ids = array("q")
        """The observations that it still holds."""
        self._targets = np.zeros(arms, np.int64)
        self._pulls: list[int] = []  # the next ones, last first
        self._spans: list[tuple[int, int]] = []
        self._began = self._latest = 0  # of the span of sampling that is under way

    @property
    def busy(self) -> bool:
        return bool(self._pulls)

    def means(self) -> np.ndarray:
        return np.array(self.sums) / np.maximum(self.counts, 1)

    def aim(self, targets: np.ndarray) -> None:
        was_busy, self._targets = self.busy, targets
        self._schedule()
        if self.busy and not was_busy:
            self._began = self._latest = self.port.now
        elif was_busy and not self.busy:
            self._end_span(self.port.now)
            self.met()

    def _schedule(self) -> None:
        """Interleave the arms, so that an early upload has its share of each."""
        owed = np.maximum(self._targets - self.counts, 0)
        owed = np.ceil(owed * min(1, _BATCH / max(1, owed.sum(dtype=float)))).astype(np.int64)
        arms = np.repeat(np.arange(len(owed)), owed)
        turn = (np.arange(len(arms)) - (np.cumsum(owed) - owed)[arms]) / owed[arms]
        self._pulls = arms[np.argsort(turn, kind="stable")[::-1]].tolist()

    def met(self) -> None:
        """It has met its targets."""
        raise NotImplementedError

    def appeared(self) -> None:
        if self._pulls:  # time spent asleep is not sampling
            self._end_span(self._latest)

    def _end_span(self, end: int) -> None:
        if end > self._began:
            self._spans.append((self._began, end))
        self._began = self._latest = self.port.now

    def take_spans(self) -> np.ndarray:
        """When it has been sampling since the last call, as rows of start and end."""
        if self._pulls:
            self._end_span(self.port.now)
        spans, self._spans = self._spans, []
        return np.array(spans, np.int64).reshape(-1, 2)

    def choose(self, contexts: np.ndarray) -> tuple[int, None] | None:
        return (self._pulls[-1], None) if self._pulls else None

    def learn(self, observation: int, reward: float, sigma: float | None) -> float:
        arm = self._pulls.pop()
        self.counts[arm] += 1
        self.sums[arm] += reward
        self.ids.append(observation)
        self._latest = self.port.now
        if not self._pulls:
            self._schedule()
            if not self._pulls:
                self._end_span(self._latest)
                self.met()
        return 1.0

    def held(self) -> Iterable[int]:
        return self.ids


class Uploader(Agent):
    """An agent that works for a `Coordinator`."""

    def __init__(self, port: Port, arms: int, deadline: int | None) -> None:
        super().__init__(port, arms)
        self._period = None if deadline is None else deadline // 2
        self._sent = np.zeros(arms, np.int64), np.zeros(arms)
        self._since = 0  # when it last had nothing to upload
        self._fetching = False

    def begin(self) -> None:
        """Take up the first phase, which needs no plan."""
        raise NotImplementedError

    def follow(self, kind: str, body: Any) -> None:
        """Act on a message from the server."""
        raise NotImplementedError

    def start(self, rejoined: bool) -> None:
        self._fetching = rejoined
        if rejoined:
            self.port.send(Message("fetch", exchange=True))
        else:
            self.begin()

    def aim(self, targets: np.ndarray) -> None:
        if not self.busy:
            self._since = self.port.now
        super().aim(targets)

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "state":
            counts, sums, orders = message.body
            self.counts, self.sums, self._sent = counts.tolist(), sums.tolist(), (counts, sums)
            self._fetching = False
            for kind, body in orders:
                self.follow(kind, body)
        elif not self._fetching:  # otherwise the state, which is newer, is on its way
            self.follow(message.kind, message.body)

    def learn(self, observation: int, reward: float, sigma: float | None) -> float:
        super().learn(observation, reward, sigma)
        if self._period is not None and self._latest - self._since >= self._period:
            self._upload()
        return 1.0

    def met(self) -> None:
        self._upload()

    def _upload(self) -> None:
        if self.ids:
            counts, sums = np.array(self.counts), np.array(self.sums)
            body = counts - self._sent[0], sums - self._sent[1], self.take_spans()
            self.port.send(Message("upload", body, carries=self.ids, exchange=True))
            self.ids, self._sent, self._since = array("q"), (counts, sums), self.port.now


class Timesheet:
    """Splits the time to the answer, as a mean over agents."""

    def __init__(self, agents: int) -> None:
        self._agents = agents
        self._spans = [np.zeros((1, 2), np.int64)]

    def add(self, spans: np.ndarray) -> None:
        self._spans.append(spans)

    def columns(self, answered: int | None) -> dict[str, float | None]:
        """An agent samples; or idles, while another samples; or waits, while none does."""
        names = "answer_s", "sampling_s", "idling_s", "waiting_s"
        if answered is None:
            return dict.fromkeys(names)
        spans = np.concatenate(self._spans)
        starts, ends = spans[np.argsort(spans[:, 0])].T
        covered = np.maximum.accumulate(np.append(0, ends[:-1]))
        anyone = int(np.maximum(ends - np.maximum(starts, covered), 0).sum())
        each = sum((ends - starts).tolist()) / self._agents
        times = answered, each, anyone - each, answered - anyone
        return {name: time / SECOND for name, time in zip(names, times, strict=True)}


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

    def orders(self, client: int) -> list[tuple[str, Any]]:
        """The kinds and bodies of the messages that bring a rejoined agent up to date."""
        raise NotImplementedError

    def sampled(self, advance: bool) -> None:
        """The phase's sampling has ended. `advance` says whether the next phase's targets should rise."""
        raise NotImplementedError

    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.counts, 1)

    def collect(self, advanced: bool) -> None:
        """Wait for `targets` to be met."""
        self.owing = set(np.flatnonzero((self.counts < self.targets).any(axis=0)).tolist())
        self._heard, self._opened, self._called = set(), self.port.now, len(self.owing)
        if advanced:
            self._asked = set(self.owing)
        if self.owing:
            self._arm()
        else:
            self._close("quorum", True)

    def _arm(self) -> None:
        self._overdue = False
        if self.deadline:
            self.port.set_timer("sampling", self.deadline)

    def receive(self, message: Message, sender: int) -> None:
        if message.kind == "fetch":
            body = self.counts[:, sender].copy(), self.sums[:, sender].copy(), self.orders(sender)
            self.port.send(Message("state", body), sender)
            return
        counts, sums, spans = message.body
        self.counts[:, sender] += counts
        self.sums[:, sender] += sums
        self._timesheet.add(spans)
        self.port.merged(message.carries)
        self._heard.add(sender)
        if self._overdue:
            self._arm()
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
        row = {
            "layer": 0,
            "round": self.phase,
            "opened_s": self._opened / SECOND,
            "closed_s": self.port.now / SECOND if cause else np.nan,
            "called": self._called,
            "answered": self._called - len(self.owing or ()),
            "closed_by": cause,
        }
        self.port.record("rounds", row)

    def record_phase(self) -> None:
        for client, samples in enumerate(self.counts.sum(axis=0)):
            record_arms(self.port, self.phase, client, self.active[:, client], samples)

    def conclude(self, answer: Any) -> None:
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

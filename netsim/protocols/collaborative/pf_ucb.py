"""PF-UCB (Shi, Shen and Yang 2021) for the weights αI + (1 − α)/M, and its variant that stops at the answer.

1. Phase p has f = 2^p L, with running sum F; L is ln T, or ln(1/δ) for identification.
2. An agent pulls each globally active arm ⌈(1 − α) f⌉ times and each of its own ⌈Mαf⌉ more, and uploads.
3. The server broadcasts the average of the agents' means.
4. An agent drops arms whose mixed estimate is over 2√(c / MF) below its best, and uploads its active set.
   c is ln T, or 2 ln(KM ζ(2) p² / δ) for identification.
5. The server broadcasts the union of the sets that hold more than one arm, which opens the next phase.

After a deadline, an estimate's variance can exceed 1/MF. The server then sends the true ones, which
take its place. Each of the two round trips has the deadline.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netsim.contract.nodes import Deployment, Message, Port, Task, Wait
from netsim.core.errors import InputError
from netsim.core.settings import Period
from netsim.core.streams import Stream
from netsim.numerics.collaboration import Answer
from netsim.protocols.base import Protocol
from netsim.protocols.collaborative import sampling
from netsim.protocols.collaborative.sampling import Coordinator, Delta, Uploader

_OPEN = 255  # a level that no run reaches


class ActiveSet(NamedTuple):
    """One agent's. The server keeps a copy, which outlives the agent's crashes."""

    arms: np.ndarray
    until: np.ndarray
    """By arm: the last level at which the agent explores it for itself."""
    best: int | None

    @classmethod
    def full(cls, arms: int) -> "ActiveSet":
        return cls(np.ones(arms, bool), np.full(arms, _OPEN, np.uint8), None)

    def narrowed(self, level: int, arms: np.ndarray, best: int) -> "ActiveSet":
        explored = arms & (arms.sum() > 1)
        return ActiveSet(arms, np.where(explored, self.until, np.minimum(self.until, level)), best)


@dataclass(frozen=True)
class Schedule:
    """What agents and server both compute. `level` is p, which a deadline can keep behind the phase."""

    task: Task
    alpha: float
    delta: float | None
    """None when the aim is regret."""

    @property
    def _unit(self) -> float:
        horizon = max(math.e, self.task.requests / self.task.clients)
        return -math.log(self.delta) if self.delta else math.log(horizon)

    def targets(self, level: int, union: np.ndarray, own: ActiveSet) -> np.ndarray:
        """Pulls since the start. The union only shrinks, so its arms were in it at every earlier level."""
        lengths = self._unit * 2.0 ** np.arange(1, level + 1)
        shared = np.ceil((1 - self.alpha) * lengths).sum()
        extra = np.ceil(self.task.clients * self.alpha * lengths).cumsum()[np.minimum(own.until, level) - 1]
        return np.minimum(union * (shared + extra), sampling.MOST_PULLS).astype(np.int64)

    def variance(self, level: int) -> float:
        """1/MF: that of a mixed estimate when every agent has met its targets."""
        return 1 / (self.task.clients * self._unit * (2.0 ** (level + 1) - 2))

    def confidence(self, phase: int) -> float:
        if not self.delta:
            return self._unit
        return 2 * (math.log(self.task.arms * self.task.clients * (math.pi * phase) ** 2 / 6) + self._unit)


class PFUCB(Protocol):
    deadline: Period | None = None

    def _delta(self) -> float | None:
        return None

    def _alpha(self, task: Task) -> float:
        weights = sampling.weights_of(task, self.type)
        alpha = float(np.clip(weights[0, 0] - weights[1, 0], 0, 1)) if task.clients > 1 else 1.0
        if np.abs(weights - alpha * np.eye(task.clients) - (1 - alpha) / task.clients).max() > 1e-5:
            cause = f"{self.type} needs personalised weights, αI + (1 − α)/M; w-cpe-bai takes any"
            raise InputError(cause, "type")
        return alpha

    def suits(self, task: Task) -> Iterable[str]:
        return [f"alpha = {self._alpha(task):.4g} (from the weights)"]

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        schedule = Schedule(task, self._alpha(task), self._delta())
        return Deployment(
            lambda port: AveragingServer(port, schedule, self.deadline),
            lambda port: PersonalAgent(port, schedule, self.deadline),
        )


class PFUCBBAI(PFUCB):
    delta: Delta = 0.1

    def _delta(self) -> float | None:
        return self.delta


class PersonalAgent(Uploader):
    def __init__(self, port: Port, schedule: Schedule, deadline: int | None) -> None:
        super().__init__(port, schedule.task.arms, deadline)
        self._plan = schedule
        self._own = ActiveSet.full(schedule.task.arms)

    def begin(self) -> None:
        self.follow("union", (1, self._own.arms))

    def follow(self, kind: str, body: Any) -> None:
        if kind == "union":
            level, union = body
            self.aim(self._plan.targets(level, union, self._own))
        elif kind == "arms":  # from before a crash
            self._own = ActiveSet(*body)
        else:
            self._eliminate(*body)

    def _eliminate(self, phase: int, level: int, average: np.ndarray, variances: np.ndarray | None) -> None:
        plan = self._plan
        estimates = plan.alpha * self.means() + (1 - plan.alpha) * average
        variance = plan.variance(level) if variances is None else variances
        arms = sampling.survivors(self._own.arms, estimates, np.sqrt(plan.confidence(phase) * variance))
        best = int(np.where(arms, estimates, -np.inf).argmax())
        self._own = self._own.narrowed(level, arms, best)
        self.port.send(Message("active", (phase, level, arms, best), exchange=True))

    def choose(self, contexts: np.ndarray) -> tuple[int, None] | None:
        if self._pulls or self._plan.delta:
            return super().choose(contexts)
        return int(self.means().argmax()) if self._own.best is None else self._own.best, None

    def learn(self, observation: int, reward: float, sigma: float | None) -> float:
        if self._pulls:
            return super().learn(observation, reward, sigma)
        self.port.discarded((observation,), "unused")
        return 0.0


class AveragingServer(Coordinator):
    def __init__(self, port: Port, schedule: Schedule, deadline: int | None) -> None:
        super().__init__(port, schedule.task, deadline, phase=1)
        self._plan, self._agents = schedule, range(schedule.task.clients)
        self._level, self._advance = 1, True
        self._union: Any = np.ones(schedule.task.arms, bool)
        self._sets = [ActiveSet.full(schedule.task.arms) for _ in self._agents]
        self._silent: set[int] = set()  # whose active sets the phase waits for
        self._averages: list[tuple[Any, ...]] = []  # this phase's message, for each agent

    def start(self) -> None:
        self._collect()

    def _collect(self) -> None:
        for client in self._agents:
            self._retarget(client)
        self.collect(self._advance)

    def _retarget(self, client: int) -> None:
        self.targets[:, client] = self._plan.targets(self._level, self._union, self._sets[client])

    def orders(self, client: int) -> list[tuple[str, Any]]:
        arms = "arms", self._sets[client]
        if client in self._silent:
            return [arms, ("average", self._averages[client])]
        return [arms, ("union", (self._level, self._union))]

    def sampled(self, advance: bool) -> None:
        self._advance, self._silent = advance, set(self._agents)
        average, usual = self.means().mean(axis=1), self._plan.variance(self._level)
        variances = np.maximum(sampling.variances(self.counts, self._plan.task.facts["weights"] ** 2), usual)
        wider = (self.active & (variances > usual * (1 + 1e-4))).any(axis=0) & (self.active.sum(axis=0) > 1)
        self._averages = [
            (self.phase, self._level, average, variances[:, client] if wider[client] else None)
            for client in self._agents
        ]
        for client, body in enumerate(self._averages):
            self.port.send(Message("average", body, replaces=("average",)), client)
        if self.deadline:
            self.port.set_timer("sets", self.deadline)

    def receive(self, message: Message, sender: int) -> None:
        if message.kind != "active":
            super().receive(message, sender)
            return
        phase, level, arms, best = message.body
        self._sets[sender], self.active[:, sender] = self._sets[sender].narrowed(level, arms, best), arms
        if not self._silent:  # it missed the deadline
            self._retarget(sender)
            self.review(sender)
        elif phase == self.phase:
            self._silent.discard(sender)
            if not self._silent:
                self._next_phase()

    def timer(self, key: Hashable) -> None:
        if key != "sets":
            super().timer(key)
        elif self._silent:
            self._next_phase()

    def _next_phase(self) -> None:
        self.port.cancel_timer("sets")
        self._silent = set()
        self.record_phase()
        self._union = self.active[:, self.active.sum(axis=0) > 1].any(axis=1)
        if self._plan.delta and not self._union.any():
            self.conclude(Answer(self.active.argmax(axis=0).tolist(), self._plan.delta))
            return
        self._level += self._advance
        union = Message("union", (self._level, self._union), replaces=("union",))
        for client in self._agents:
            self.port.send(union, client)
        if self._union.any():
            self.phase += 1
            self._collect()

    def waits_for(self) -> Iterable[Wait]:
        yield from super().waits_for()
        if self._silent:
            yield Wait(f"phase {self.phase}", sorted(self._silent))

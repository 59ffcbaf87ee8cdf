"""W-CPE-BAI: weighted collaborative phased elimination (Réda, Vakili and Kaufmann 2022, Algorithm 1).

1. In phase 0 each agent draws each arm once. Every proxy gap Δ̃ starts at 1.
2. For each arm that some agent still holds, the server takes t = P̃*(√2 Δ̃), and sends each agent the
   least counts n with n ≥ t β(n).
3. It keeps the arms whose mixed estimate, within Ω = √(β(n) Σ_n w² / n), may be the agent's best. Ω uses
   the counts that it really has.
4. It halves Δ̃ for the arms that an undecided agent keeps, and stops when each agent has one arm.

An agent uploads when its pulls are done, and idles after that rather than before. In lockstep the
phase ends at the same instant as in the paper, and otherwise no later.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from netsim.contract.nodes import Deployment, Message, Port, Server, Task, Wait
from netsim.core.errors import InputError
from netsim.core.settings import Period
from netsim.core.streams import Stream
from netsim.numerics.collaboration import Answer, arm_allocation
from netsim.protocols.base import Protocol
from netsim.protocols.collaborative import confidence as thresholds
from netsim.protocols.collaborative import sampling
from netsim.protocols.collaborative.confidence import Threshold
from netsim.protocols.collaborative.sampling import Agent, Coordinator, Delta, Timesheet, Uploader


class WCPEBAI(Protocol):
    delta: Delta = 0.1
    beta: Literal["theoretical", "heuristic"] = "theoretical"
    deadline: Period | None = None
    sharing: Literal["server", "none"] = "server"
    """With `none`, each agent finds the best of its own means by itself."""

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.sharing == "none":
            self.refuse(["deadline"], "with `sharing: none`, where no phase waits for another agent")
        return self

    def suits(self, task: Task) -> Iterable[str]:
        sampling.weights_of(task, self.type)
        if self.sharing == "none" and task.facts.get("own_ties"):
            raise InputError("an agent's own means have tied best arms, so alone it never answers", "sharing")
        return ()

    def _threshold(self, task: Task, agents: int) -> Threshold:
        if self.beta == "heuristic":
            return thresholds.heuristic(self.delta)
        return thresholds.theoretical(self.delta, task.arms * task.clients, agents)

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        if self.sharing == "none":
            beta = self._threshold(task, 1)
            return Deployment(
                lambda port: Registrar(port, task.clients, self.delta),
                lambda port: LoneAgent(port, Elimination(task.arms, np.ones((1, 1)), beta)),
            )
        rule = Elimination(task.arms, task.facts["weights"], self._threshold(task, task.clients))
        return Deployment(
            lambda port: EliminationServer(port, task, self, rule),
            lambda port: PlannedAgent(port, task.arms, self.deadline),
        )


class Elimination:
    """Algorithm 1's arithmetic. Arrays are by arm and agent."""

    def __init__(self, arms: int, weights: np.ndarray, beta: Threshold) -> None:
        self._weights, self._beta = weights, beta
        self.active = np.ones((arms, len(weights)), bool)
        self._gaps = np.ones(self.active.shape)
        self._solved: dict[bytes, np.ndarray] = {}

    @property
    def decided(self) -> bool:
        return bool((self.active.sum(axis=0) == 1).all())

    def targets(self, counts: np.ndarray) -> np.ndarray:
        """The least counts, no lower than these, with n ≥ t β(n). As β only rises, iterating finds them."""
        rates = np.zeros(counts.shape)
        for arm in np.flatnonzero(self.active.any(axis=1)):
            rates[arm] = self._rates(self._gaps[arm])
        while True:
            needed = np.minimum(np.ceil(rates * self._beta(counts)[:, None]), sampling.MOST_PULLS)
            if (needed <= counts).all():
                return counts.copy()
            counts = np.maximum(counts, needed.astype(np.int64))

    def _rates(self, gaps: np.ndarray) -> np.ndarray:
        """t for one arm. It scales with 1/Δ̃², so arms and phases with gaps in one proportion share it."""
        shape = gaps / gaps.max()
        if shape.tobytes() not in self._solved:
            self._solved[shape.tobytes()] = arm_allocation(self._weights, shape**2)
        return self._solved[shape.tobytes()] / gaps.max() ** 2

    def update(self, counts: np.ndarray, means: np.ndarray, halve: bool) -> None:
        widths = np.sqrt(self._beta(counts)[:, None] * sampling.variances(counts, self._weights**2))
        self.active = sampling.survivors(self.active, means @ self._weights, widths)
        if halve:
            self._gaps[self.active & (self.active.sum(axis=0) > 1)] /= 2


class EliminationServer(Coordinator):
    def __init__(self, port: Port, task: Task, settings: WCPEBAI, rule: Elimination) -> None:
        super().__init__(port, task, settings.deadline, phase=0)
        self._delta, self._rule = settings.delta, rule
        self.targets += 1

    def start(self) -> None:
        self.collect(True)

    def orders(self, client: int) -> list[tuple[str, Any]]:
        return [("plan", self.targets[:, client].copy())]

    def sampled(self, advance: bool) -> None:
        if self.phase:
            self._rule.update(self.counts, self.means(), advance)
            self.active = self._rule.active
        self.record_phase()
        if self._rule.decided:
            self.conclude(Answer(self.active.argmax(axis=0).tolist(), self._delta))
            return
        advance |= not self.phase
        self.phase += 1
        # Until Δ̃ falls the old targets stand. Solved anew, they would creep up with β.
        self.targets = self._rule.targets(self.counts) if advance else self._kept_targets()
        for client, targets in enumerate(self.targets.T):
            self.port.send(Message("plan", targets.copy(), replaces=("plan",)), client)
        self.collect(advance)

    def _kept_targets(self) -> np.ndarray:
        return np.where(self.active.any(axis=1, keepdims=True), self.targets, self.counts)


class PlannedAgent(Uploader):
    def begin(self) -> None:
        self.aim(np.ones(len(self.counts), np.int64))

    def follow(self, kind: str, body: Any) -> None:
        self.aim(body)


class LoneAgent(Agent):
    """Runs Algorithm 1 with M = 1, and reports only its answer. After a crash it starts again."""

    def __init__(self, port: Port, rule: Elimination) -> None:
        super().__init__(port, len(rule.active))
        self._rule, self._phase = rule, 0

    def start(self, rejoined: bool) -> None:
        self.aim(np.ones(len(self.counts), np.int64))

    def met(self) -> None:
        self.port.discarded(self.ids, "unused")
        del self.ids[:]
        rule, counts = self._rule, np.array(self.counts)[:, None]
        while not self.busy:
            if self._phase:
                rule.update(counts, self.means()[:, None], True)
            sampling.record_arms(self.port, self._phase, self.port.node, rule.active, counts.sum())
            if rule.decided:
                self.port.send(Message("answer", (int(rule.active.argmax()), self.take_spans())))
                return
            self._phase += 1
            self.aim(rule.targets(counts)[:, 0])


class Registrar(Server):
    """Notes each lone agent's first answer, so that the run can end."""

    def __init__(self, port: Port, agents: int, delta: float) -> None:
        self.port, self._agents, self._delta = port, range(agents), delta
        self._arms: dict[int, int] = {}
        self._timesheet = Timesheet(agents)
        self._answered: int | None = None

    def receive(self, message: Message, sender: int) -> None:
        if sender in self._arms:
            return
        self._arms[sender], spans = message.body
        self._timesheet.add(spans)
        if len(self._arms) == len(self._agents):
            self._answered = self.port.now
            self.port.finish(Answer([self._arms[agent] for agent in self._agents], self._delta, alone=True))

    def waits_for(self) -> Iterable[Wait]:
        yield Wait("the answer", [agent for agent in self._agents if agent not in self._arms], True)

    def end(self) -> Mapping[str, Any]:
        return {"rounds": 0, **self._timesheet.columns(self._answered)}

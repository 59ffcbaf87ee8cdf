"""The pulls and widths of PF-UCB's phases. `netsim.protocols.collaborative.pf_ucb` has the rules."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsim.contract.nodes import Task
from netsim.protocols.collaborative.sampling import MOST_PULLS

_OPEN = 255  # a level that no run reaches


class ActiveSet(NamedTuple):
    """One agent's. The server keeps a copy, which outlives the agent's crashes."""

    arms: np.ndarray
    until: np.ndarray
    """By arm: the last level at which the agent explores it for itself."""
    best: int | None

    @classmethod
    def full(cls, arms: int) -> "ActiveSet":
        """Before any arm is dropped."""
        return cls(np.ones(arms, bool), np.full(arms, _OPEN, np.uint8), None)

    def narrowed(self, level: int, arms: np.ndarray, best: int) -> "ActiveSet":
        """After an elimination at this level has left `arms`."""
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
        return np.minimum(union * (shared + extra), MOST_PULLS).astype(np.int64)

    def variance(self, level: int) -> float:
        """1/MF: that of a mixed estimate when every agent has met its targets."""
        return 1 / (self.task.clients * self._unit * (2.0 ** (level + 1) - 2))

    def confidence(self, phase: int) -> float:
        """c, which a variance is multiplied by to give a squared width."""
        if not self.delta:
            return self._unit
        return 2 * (math.log(self.task.arms * self.task.clients * (math.pi * phase) ** 2 / 6) + self._unit)

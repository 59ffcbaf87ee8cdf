"""What the elimination algorithms share: their settings, and a phase's pulls."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Task
from netsim.core.errors import InputError
from netsim.protocols.base import Protocol


class Eliminating(Protocol):
    """`confidence_scale` multiplies every width. At 1 they are the papers', for noise of deviation 1."""

    confidence_scale: Annotated[float, Field(ge=1e-6, le=1e6)] = 1
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.1

    def suits(self, task: Task) -> Iterable[str]:
        if not task.dimension:
            raise InputError("needs contexts, and this problem's arms have none", "type")
        if "fixed_arms" not in task.facts:
            raise InputError(
                "drops arms for good, and this problem's contexts change from request to request. "
                "Use the problem `fixed-arms`",
                "type",
            )
        return ()


class Pulls:
    """The pulls of one phase. They are made arm by arm, from the lowest."""

    def __init__(self, arms: Iterable[int], counts: Iterable[int]) -> None:
        self.arms, self.counts = list(arms), list(counts)
        """Every count is above zero."""
        self._sums = [0.0] * len(self.arms)
        self._place = self._made = 0

    @property
    def arm(self) -> int:
        """The next one to pull."""
        return self.arms[self._place]

    def add(self, reward: float) -> bool:
        """Take the reward of `arm`, and say whether the phase is complete."""
        self._sums[self._place] += reward
        self._made += 1
        if self._made == self.counts[self._place]:
            self._place, self._made = self._place + 1, 0
        return self._place == len(self.arms)

    def means(self) -> np.ndarray:
        return np.array(self._sums) / self.counts

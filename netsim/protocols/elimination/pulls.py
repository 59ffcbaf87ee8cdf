"""The pulls that a learner has to make in one phase."""

from collections.abc import Iterable

import numpy as np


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
        """The mean reward of each arm, once the phase is complete."""
        return np.array(self._sums) / self.counts

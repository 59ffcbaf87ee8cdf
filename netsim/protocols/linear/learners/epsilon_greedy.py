"""ε-greedy: with the chance ε any arm, and otherwise the one with the highest xᵀθ̂."""

from typing import Annotated

import numpy as np
from pydantic import Field

from netsim.protocols.linear.learners.base import Learner, highest
from netsim.protocols.linear.part import Local, Statistics


class EpsilonGreedy(Learner):
    """It explores at the same rate for ever, so its regret grows linearly."""

    epsilon: Annotated[float, Field(ge=0, le=1)] = 0.05

    def choose(self, contexts: np.ndarray, statistics: Statistics, local: Local) -> int:
        if local.rng.random() < self.epsilon:
            return int(local.rng.integers(len(contexts)))
        return highest(contexts @ statistics.theta)

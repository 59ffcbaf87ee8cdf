"""Linear Thompson sampling (Agrawal and Goyal 2013).

For each decision it draws θ̃ from N(θ̂, scale² A⁻¹), and plays the arm with the highest xᵀθ̃.
"""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Task
from netsim.core.settings import NonNegative
from netsim.protocols.linear.learners.base import Learner, highest, noise_of
from netsim.protocols.linear.part import Local, Statistics


class Thompson(Learner):
    """`scale` is the paper's v. Its default, the noise's deviation, makes the draw a posterior's."""

    scale: Annotated[NonNegative, Field(le=1e12)] | None = None

    def _scale(self, task: Task) -> float:
        return noise_of(task, "scale", "Give a number, such as 0.1") if self.scale is None else self.scale

    def suits(self, task: Task) -> Iterable[str]:
        if self.scale is None:
            yield f"scale = {self._scale(task):.4g} (default: the noise's deviation)"

    def choose(self, contexts: np.ndarray, statistics: Statistics, local: Local) -> int:
        return highest(contexts @ statistics.sample(local.rng, self._scale(local.task)))

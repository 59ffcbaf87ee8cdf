"""Robust Async-FedSupLinUCB (Fan, Zhou, Tian and Shen 2023, Algorithms 7 and 8).

With a corruption budget C_p and γ = √d / C_p, an observation weighs min(1, γ / ‖x‖), in the norm of its
layer's inverse Gram matrix, and every radius α_s grows by γ C_p. With no budget it is plain S-LUCB.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Task
from netsim.core.settings import NonNegative
from netsim.protocols.base import Protocol
from netsim.protocols.linear.learners.slucb import Layered
from netsim.protocols.linear.ridge import Learner
from netsim.protocols.linear.sharing.solo import Solo
from netsim.protocols.linear.sharing.uploads import Asynchronous
from netsim.protocols.linear.twins import central_twin


class Guarded(Layered):
    """The settings of CS-LUCB. `budget` is C_p."""

    budget: Annotated[
        NonNegative, Field(description="the total corruption of rewards to withstand, such as 200")
    ]

    def radii(self, task: Task, layers: int) -> np.ndarray:
        return super().radii(task, layers) + (math.sqrt(task.dimension) if self.budget else 0)

    def learner(self, task: Task) -> Learner:
        learner = super().learner(task)
        if not self.budget:
            return learner
        gamma = math.sqrt(task.dimension) / self.budget

        def weigh(leverage: float, _sigma: float | None) -> float:
            norm = math.sqrt(leverage)
            return gamma / norm if norm > gamma else 1.0

        return learner._replace(weigh=weigh)

    def central(self) -> Protocol:
        return central_twin(self, _Central, "central-robust-suplinucb")


class _Central(Guarded, Solo):
    pass


class Robust(Guarded, Asynchronous):
    """Async-FedSupLinUCB that gives less weight to the observations an attacker could exploit."""

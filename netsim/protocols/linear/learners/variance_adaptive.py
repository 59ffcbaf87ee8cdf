"""Variance-adaptive Async-FedSupLinUCB (Fan, Zhou, Tian and Shen 2023, Algorithms 5 and 6).

Noise lies within ±R, and each request reveals its deviation σ. An observation weighs 1 / σ̄², where
σ̄ = max(σ, 1/√T, γ√‖x‖), γ = √R / d^¼, and the norm is that of its layer's inverse Gram matrix.
The target widths halve from d R², over ⌈log₂ R + log₂ T⌉ further layers.
"""

import math
from collections.abc import Iterable

import numpy as np

from netsim.contract.nodes import Task
from netsim.core.errors import InputError
from netsim.protocols.base import Protocol
from netsim.protocols.linear.learners.slucb import Layered, screen
from netsim.protocols.linear.ridge import Learner
from netsim.protocols.linear.sharing.solo import Solo
from netsim.protocols.linear.sharing.uploads import Asynchronous
from netsim.protocols.linear.twins import central_twin


class Weighted(Layered):
    """The settings of VS-LUCB."""

    def suits(self, task: Task) -> Iterable[str]:
        yield from super().suits(task)
        if not (task.facts.get("reveals_sigma") and task.facts.get("noise_bound")):
            raise InputError(
                "needs bounded noise whose deviation each request reveals, and this problem's is not", "type"
            )
        yield f"{_layers(task)} layers, for noise within ±{task.facts['noise_bound']:.4g}"

    def learner(self, task: Task) -> Learner:
        bound, layers = task.facts["noise_bound"], _layers(task)
        targets = task.dimension * bound**2 / 2.0 ** np.arange(layers)
        rho_squared, gamma_squared = 1 / task.requests, bound / math.sqrt(task.dimension)

        def weigh(leverage: float, sigma: float | None) -> float:
            assert sigma is not None
            return 1 / max(sigma * sigma, rho_squared, gamma_squared * math.sqrt(leverage))

        radii = self.confidence_scale * self.radii(task, layers)
        return Learner(layers, screen, np.array([radii, targets]), weigh)

    def central(self) -> Protocol:
        return central_twin(self, _Central, "central-variance-adaptive-suplinucb")


def _layers(task: Task) -> int:
    return max(1, math.ceil(math.log2(task.facts["noise_bound"] * task.requests))) + 1


class _Central(Weighted, Solo):
    pass


class VarianceAdaptive(Weighted, Asynchronous):
    """Async-FedSupLinUCB that gives more weight to observations with less noise."""

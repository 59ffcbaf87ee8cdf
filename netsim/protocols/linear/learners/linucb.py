"""LinUCB, or OFUL (Abbasi-Yadkori, Pál and Szepesvári 2011), and the learner of its federated forms.

It plays the arm with the highest xᵀθ̂ + β‖x‖, in the norm of the inverse Gram matrix. β is a constant,
or σ√(d ln(1 + N/d) + 2 ln(1/δ)) + 1 for a client that decides on N observations.
"""

import math
from collections.abc import Iterable
from typing import Annotated, Self

import numba
import numpy as np
from pydantic import Field, model_validator

from netsim.contract.nodes import Task
from netsim.core.errors import InputError
from netsim.core.settings import NonNegative
from netsim.numerics import linalg, scoring
from netsim.numerics.jit import doubles_at, kernel
from netsim.numerics.lanes import WIDTH
from netsim.protocols.base import Protocol
from netsim.protocols.linear.ridge import Learner, Ridge
from netsim.protocols.linear.sharing.solo import Solo
from netsim.protocols.linear.twins import central_twin


@kernel
def most_optimistic(
    contexts: np.ndarray, fits: np.ndarray, known: int, constants: np.ndarray
) -> tuple[int, int, float]:
    """A `Learner.select`. `constants` holds σ, 2 ln(1/δ) and the constant term of β."""
    if not fits[0]:
        return -1, 0, 0.0
    arms, dimension = contexts.shape
    beta = constants[0] * math.sqrt(dimension * math.log1p(known / dimension) + constants[1]) + constants[2]
    fit = numba.carray(doubles_at(fits[0]), (dimension, dimension + 1))
    panel = scoring.lay_out(contexts)
    table = np.empty((2, len(panel) * WIDTH))
    scoring.score(panel, arms, fit, table)
    scores, leverages = table[0, :arms], table[1]
    for arm in range(arms):
        scores[arm] += beta * math.sqrt(leverages[arm])
    best = linalg.highest(scores)
    return best, 0, leverages[best]


class Optimistic(Ridge):
    """The settings of LinUCB's choice of arms."""

    beta: Annotated[NonNegative, Field(le=1e12)] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _one_radius(self) -> Self:
        if self.beta is not None:
            self.refuse(["delta"], "beside `beta`")
        return self

    def suits(self, task: Task) -> Iterable[str]:
        yield from super().suits(task)
        if self.beta is None:
            yield f"beta = {_sigma(task):.4g} √(d ln(1 + N/d) + 2 ln(1/δ)) + 1 for N observations (default)"

    def learner(self, task: Task) -> Learner:
        constants = (_sigma(task), -2 * math.log(self.delta), 1) if self.beta is None else (0, 0, self.beta)
        return Learner(1, most_optimistic, np.array(constants, float))

    def central(self) -> Protocol:
        return central_twin(self, LinUCB, "linucb")


def _sigma(task: Task) -> float:
    """Noise within ±R is R-sub-Gaussian, so a bound serves where the deviation is unknown."""
    sigma = task.facts.get("noise", task.facts.get("noise_bound"))
    if sigma is None:
        raise InputError(
            "missing: its default needs the size of the noise, which this problem does not tell. "
            "Give the confidence radius, such as 0.5",
            "beta",
        )
    return float(sigma)


class LinUCB(Optimistic, Solo):
    """LinUCB with no messages: each client alone, or one central learner."""

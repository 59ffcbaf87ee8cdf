"""LinUCB, or OFUL (Abbasi-Yadkori, Pál and Szepesvári 2011).

It plays the arm with the highest xᵀθ̂ + β‖x‖, in the norm of the inverse Gram matrix. β is a constant,
or σ√(d ln(1 + N/dλ) + 2 ln(1/δ)) + √λ for a client that decides on N observations.
"""

import math
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Task
from netsim.core.settings import NonNegative
from netsim.numerics import linalg, scoring
from netsim.numerics.jit import kernel
from netsim.protocols.linear.algebra import Algebra
from netsim.protocols.linear.fits import matrix_at
from netsim.protocols.linear.learners.base import BaseLearner, Policy, compiled, noise_of


@kernel
def _most_optimistic(
    contexts: np.ndarray, fits: np.ndarray, known: int, constants: np.ndarray
) -> tuple[int, int, float]:
    """A `fits.Kernel`. `constants` holds σ, 2 ln(1/δ), the constant term of β, and λ."""
    if not fits[0]:
        return -1, 0, 0.0
    arms, dimension = contexts.shape
    sigma, confidence, constant, ridge = constants[0], constants[1], constants[2], constants[3]
    beta = sigma * math.sqrt(dimension * math.log1p(known / (dimension * ridge)) + confidence) + constant
    panel = scoring.lay_out(contexts)
    table = scoring.table_for(panel, 2)
    scoring.score(panel, arms, matrix_at(fits[0], dimension), table)
    scores, leverages = table[0, :arms], table[1]
    for arm in range(arms):
        scores[arm] += beta * math.sqrt(leverages[arm])
    best = linalg.highest(scores)
    return best, 0, leverages[best]


class LinUCB(BaseLearner):
    """`beta` is the confidence radius, and `delta` the δ of its default."""

    beta: Annotated[NonNegative, Field(le=1e12)] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.1

    def refuse_clashes(self) -> None:
        if self.beta is not None:
            self.refuse(["delta"], "beside `beta`")

    def suits(self, task: Task) -> Iterable[str]:
        if self.beta is None:
            yield f"beta = {_sigma(task):.4g} √(d ln(1 + N/dλ) + 2 ln(1/δ)) + √λ for N observations (default)"

    def policy(self, task: Task, algebra: Algebra) -> Policy:
        if self.beta is None:
            radius = _sigma(task), -2 * math.log(self.delta), math.sqrt(algebra.ridge)
        else:
            radius = 0, 0, self.beta
        return compiled(1, _most_optimistic, np.array([*radius, algebra.ridge], float))


def _sigma(task: Task) -> float:
    return noise_of(task, "beta", "Give the confidence radius, such as 0.5")

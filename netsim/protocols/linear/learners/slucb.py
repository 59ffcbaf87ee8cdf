"""S-LUCB, the layered choice of arms in FedSupLinUCB (Algorithm 2).

Fan, Zhou, Tian and Shen, "Federated Linear Bandits with Finite Adversarial Actions", NeurIPS 2023.
Layer s has a target width w̄_s and a radius α_s. While every surviving arm's width α_s‖x‖ is within
the target, arms more than twice the target below the best are dropped and the next layer decides.
Otherwise the widest arm is played. The last layer plays the highest estimate.
"""

import math
from typing import Annotated

import numba
import numpy as np
from pydantic import Field

from netsim.contract.nodes import Task
from netsim.core.settings import Positive
from netsim.numerics import linalg, scoring
from netsim.numerics.jit import doubles_at, kernel
from netsim.numerics.lanes import WIDTH
from netsim.protocols.base import Protocol
from netsim.protocols.linear.ridge import Learner, Ridge

_ESTIMATE, _LEVERAGE, _WIDTH, _ARM = range(4)


@kernel
def screen(
    contexts: np.ndarray, fits: np.ndarray, _known: int, constants: np.ndarray
) -> tuple[int, int, float]:
    """A `Learner.select`. The rows of `constants` are the layers' radii and target widths."""
    alive, dimension = contexts.shape
    panel = scoring.lay_out(contexts)
    table = np.empty((4, len(panel) * WIDTH))  # a column for each arm that is still in the panel
    for arm in range(alive):
        table[_ARM, arm] = arm
    layer, length = 0, scoring.longest(panel, table)
    while fits[layer]:
        radius, target = constants[0, layer], constants[1, layer]
        fit = numba.carray(doubles_at(fits[layer]), (dimension, dimension + 1))
        if 0 < layer < len(fits) - 1 and radius * length < target:  # no arm can be too wide here
            scoring.estimate(panel, alive, fit, table)
        else:
            scoring.score(panel, alive, fit, table)
        floor = -math.inf
        for n in range(alive):
            table[_WIDTH, n] = radius * math.sqrt(table[_LEVERAGE, n])
            if layer == 0:
                floor = max(floor, table[_ESTIMATE, n] - table[_WIDTH, n])
        widest, best = 0.0, -math.inf
        for n in range(alive):
            if table[_ESTIMATE, n] + table[_WIDTH, n] < floor:  # the initial screening
                table[_ESTIMATE, n] = table[_WIDTH, n] = -math.inf
            widest, best = max(widest, table[_WIDTH, n]), max(best, table[_ESTIMATE, n])
        if layer == len(fits) - 1 or widest > target:
            row, top = (_ESTIMATE, best) if layer == len(fits) - 1 else (_WIDTH, widest)
            chosen = -1
            for n in range(alive):
                tied = table[row, n] >= top - linalg.TIE * abs(top)
                if tied and (chosen < 0 or table[_ARM, n] < table[_ARM, chosen]):
                    chosen = n
            if chosen < 0:
                raise FloatingPointError("an arm's score is not a number")
            return int(table[_ARM, chosen]), layer, table[_LEVERAGE, chosen]
        for n in range(alive - 1, -1, -1):
            if table[_ESTIMATE, n] < best - 2 * target:
                alive -= 1
                if n < alive:  # the last arm fills the gap
                    scoring.move(panel, alive, n)
                    table[_ARM, n] = table[_ARM, alive]
        layer += 1
    return -1, layer, 0.0


class Layered(Ridge):
    """The settings of S-LUCB."""

    confidence_scale: Annotated[
        Positive,
        Field(
            description="it multiplies every confidence radius. 1 is the paper's value, which does not learn "
            "in 40,000 requests; 0.03 to 0.1 suits most studies"
        ),
    ]
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.1

    def radii(self, task: Task, layers: int) -> np.ndarray:
        """α_s, before `confidence_scale`. ln d counts as at least 1, for d = 1 and 2."""
        cases = 2 * task.clients * task.requests / self.delta
        log_dimension = max(1, math.log(task.dimension))
        radii = np.full(layers, 1 + math.sqrt(2 * math.log(cases * task.arms * log_dimension)))
        radii[0] = 1 + math.sqrt(task.dimension * math.log(cases * task.clients))
        return radii

    def learner(self, task: Task) -> Learner:
        layers = max(1, math.ceil(math.log2(task.dimension))) + 1
        targets = task.dimension**1.5 / math.sqrt(task.requests) / 2.0 ** np.arange(layers)
        return Learner(layers, screen, np.array([self.confidence_scale * self.radii(task, layers), targets]))

    def central(self) -> Protocol:
        from netsim.protocols.linear.suplinucb import SupLinUCB

        shared = {name: getattr(self, name) for name in Layered.model_fields if name not in ("type", "name")}
        return SupLinUCB.model_construct(type="suplinucb", sharing="central", **shared)

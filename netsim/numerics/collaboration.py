"""Weighted collaborative bandits (Réda, Vakili and Kaufmann 2022): answers, gaps and lower bounds.

Means are by arm and agent. `weights[n, m]` is agent n's part in agent m's mixed means.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.numerics.allocation import cheapest

_NEWTON_PAIRS = 400  # of arm and agent; beyond it, a dense Newton step costs more than it saves
_ASCENT_PRECISION = 1e-4


class Answer(NamedTuple):
    """What an identification protocol hands to `Port.finish`."""

    arms: Sequence[int]
    """The best arm of each agent."""
    delta: float
    """The probability of error that it allowed itself."""
    alone: bool = False
    """Whether the arms are meant for the agents' own means, not their mixed ones."""


class Bound(NamedTuple):
    """The optimum of a lower bound's problem."""

    value: float
    allocation: np.ndarray
    """The samples that attain it, by arm and agent, for each unit of the bound's logarithm."""


def gaps(mixed: np.ndarray) -> np.ndarray:
    """Δ: how far each arm is below its agent's best. The best arm has the smallest of the others' gaps."""
    below = mixed.max(axis=0) - mixed
    return np.maximum(below, np.partition(below, 1, axis=0)[1])


def tied(mixed: np.ndarray) -> np.ndarray:
    """The agents whose two best arms differ by no more than rounding."""
    return np.flatnonzero(gaps(mixed).min(axis=0) <= 1e-12 * max(1, np.abs(mixed).max()))


def least_samples(complexity: float, delta: float) -> float:
    """T* ln(1 / 2.4δ): no algorithm that errs with probability at most δ expects fewer samples."""
    return complexity * max(0, -math.log(2.4 * delta))


def arm_allocation(weights: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The fewest samples of one arm, by agent, that bring each agent's mixed estimate to these variances."""
    return cheapest(weights.T**2 / variances[:, None])


def relaxed_bound(means: np.ndarray, weights: np.ndarray) -> Bound:
    """P̃*, which limits each arm's variance by itself and so splits by arm."""
    allocation = np.array([arm_allocation(weights, row**2 / 2) for row in gaps(means @ weights)])
    return Bound(float(allocation.sum()), allocation)


def regret_bound(means: np.ndarray, weights: np.ndarray) -> Bound:
    """C*. An agent's pulls of its best arm are free and unlimited; they are 0 in the allocation."""
    mixed = means @ weights
    gap, best, allocation = gaps(mixed), mixed.argmax(axis=0), np.zeros(means.shape)
    for arm, row in enumerate(gap):
        paying = best != arm
        if paying.any():
            allocation[arm, paying] = cheapest(2 * weights[paying].T ** 2 / row[:, None] ** 2, row[paying])
    return Bound(float((allocation * gap).sum()), allocation)


def sample_bound(means: np.ndarray, weights: np.ndarray) -> Bound:
    """T*, which limits the variance of each arm's difference from the best."""
    mixed = means @ weights
    best, agents = mixed.argmax(axis=0), np.arange(len(weights))
    strictness = 2 / gaps(mixed) ** 2
    strictness[best, agents] = 0
    solve = _by_newton if means.size <= _NEWTON_PAIRS else _by_ascent
    allocation = solve(weights**2, strictness, best)
    return Bound(float(allocation.sum()), allocation)


def _by_newton(squares: np.ndarray, strictness: np.ndarray, best: np.ndarray) -> np.ndarray:
    arms, agents = np.nonzero(strictness)
    rows = np.arange(len(arms))
    loads = np.zeros((len(rows), *strictness.shape))
    loads[rows, arms] = loads[rows, best[agents]] = squares.T[agents] * strictness[arms, agents, None]
    return cheapest(loads.reshape(len(rows), -1)).reshape(strictness.shape)


def _by_ascent(squares: np.ndarray, strictness: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Multiplicative ascent on the dual, until the duality gap proves the precision."""
    top = best, np.arange(len(best))
    duals = strictness.copy()
    while True:
        pulls = duals * strictness
        pulls[top] = pulls.sum(axis=0)
        samples = np.sqrt(pulls @ squares.T)
        variances = (1 / samples) @ squares
        loads = (variances + variances[top]) * strictness
        # Scaled by the worst load it is feasible; and (Σ samples)² / Σ duals is at most the optimum.
        if not loads.max() * duals.sum() > (1 + _ASCENT_PRECISION) * samples.sum():
            return samples * loads.max()
        duals = np.maximum(duals * loads**2, 1e-30 * strictness)  # at zero, a dual could never recover

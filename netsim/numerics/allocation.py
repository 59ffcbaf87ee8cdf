"""The convex programme behind every collaborative bound: the cheapest samples that meet variance limits."""

import numpy as np

_PRECISION = 1e-10
_STEPS = 100


def cheapest(loads: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
    """The t > 0 that minimises Σ_n costs_n t_n while Σ_n loads_mn / t_n ≤ 1 for every m.

    `loads` is non-negative, with no empty column. In x = 1/t the constraints are linear and the
    objective is separable, so a primal-dual interior-point method needs some fifteen Newton steps.
    """
    loads = loads[loads.any(axis=1)]
    unit = loads.max(axis=0)
    rows = loads / unit
    prices = unit if costs is None else unit * costs
    prices = prices / prices.max()
    # Each constraint's barrier is weighed by what it would cost alone, so cheap ones are met as precisely.
    alone = np.sqrt(rows * prices).sum(axis=1) ** 2
    x = np.full(len(unit), 0.5 / rows.sum(axis=1).max())
    slack = 1 - rows @ x
    duals, shrink = alone / slack, 0.5
    for _ in range(_STEPS):
        pull = duals @ rows
        imbalance = np.log(prices / (x * x * pull))
        barrier = (duals * slack / alone).mean()
        if barrier < _PRECISION and np.abs(imbalance).max() < 1e-6:
            break
        push = max(shrink * barrier, _PRECISION / 10) * alone / slack - duals
        hessian = (rows.T * (duals / slack)) @ rows
        hessian.flat[:: len(x) + 1] += 2 * pull / x
        dx = np.linalg.solve(hessian, pull * imbalance - push @ rows)
        dslack = -rows @ dx
        dduals = push - duals * dslack / slack
        fall = -min((dx / x).min(), (dslack / slack).min(), (dduals / duals).min())
        step = 0.99 / max(fall, 0.99)
        x, slack, duals = x + step * dx, slack + step * dslack, duals + step * dduals
        shrink = max(0.05, 1 - step)
    x /= (rows @ x).max()
    # Rounding can keep the cheapest samples from settling; the duality gap still vouches for the total.
    least = np.sqrt(prices * (duals @ rows)).sum() ** 2 / duals.sum()
    if not (prices / x).sum() <= least * (1 + 1e-6):
        raise ArithmeticError(f"no allocation was found in {_STEPS} Newton steps")
    return unit / x

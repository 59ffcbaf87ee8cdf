"""β, the threshold in W-CPE-BAI's confidence widths, as its authors run it (clreda/near-optimal-federated).

Each takes counts by arm and agent, and gives a value for each arm.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

Beta = Callable[[np.ndarray], np.ndarray]


def heuristic(delta: float) -> Beta:
    """2 ln((1 + ln Σ_m n_m) / δ). It has no proof."""
    return lambda counts: 2 * np.log((1 + np.log(np.maximum(counts.sum(axis=1, dtype=float), 1))) / delta)


def theoretical(delta: float, estimates: int, agents: int) -> Beta:
    """2 (M C(ln(KM/δ) / M) + 2 Σ_m ln(4 + ln n_m)), for KM `estimates` that each mix M `agents`.

    It holds at all counts at once, so it does not matter when, or how often, the server looks.
    """
    base = agents * calibration((math.log(estimates) - math.log(delta)) / agents)
    return lambda counts: 2 * (base + 2 * np.log(4 + np.log(np.maximum(counts, 1))).sum(axis=1))


@functools.cache
def calibration(x: float) -> float:
    """C(x): the minimum over ½ < λ < 1 of (g(λ) + x) / λ."""
    from scipy.optimize import minimize_scalar
    from scipy.special import zeta

    def ratio(lam: float) -> float:
        g = 2 * lam - 2 * lam * math.log(4 * lam) + math.log(zeta(2 * lam)) - math.log(1 - lam) / 2
        return (g + x) / lam

    return float(minimize_scalar(ratio, bounds=(0.5, 1), method="bounded", options={"xatol": 1e-10}).fun)

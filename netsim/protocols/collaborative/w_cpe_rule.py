"""W-CPE-BAI's targets and eliminations. `netsim.protocols.collaborative.w_cpe_bai` has the rules."""

import numpy as np

from netsim.numerics.collaboration import arm_allocation
from netsim.protocols.collaborative.beta import Beta
from netsim.protocols.collaborative.sampling import MOST_PULLS
from netsim.protocols.collaborative.widths import mixed_variances, survivors


class EliminationRule:
    """Algorithm 1's arithmetic. Arrays are by arm and agent."""

    def __init__(self, arms: int, weights: np.ndarray, beta: Beta) -> None:
        self._weights, self._beta = weights, beta
        self.active = np.ones((arms, len(weights)), bool)
        self._gaps = np.ones(self.active.shape)
        self._solved: dict[bytes, np.ndarray] = {}

    @property
    def decided(self) -> bool:
        """Whether each agent has one arm left."""
        return bool((self.active.sum(axis=0) == 1).all())

    def targets(self, counts: np.ndarray) -> np.ndarray:
        """The least counts, no lower than these, with n ≥ t β(n). As β only rises, iterating finds them."""
        rates = np.zeros(counts.shape)
        for arm in np.flatnonzero(self.active.any(axis=1)):
            rates[arm] = self._rates(self._gaps[arm])
        while True:
            needed = np.minimum(np.ceil(rates * self._beta(counts)[:, None]), MOST_PULLS)
            if (needed <= counts).all():
                return counts.copy()
            counts = np.maximum(counts, needed.astype(np.int64))

    def _rates(self, gaps: np.ndarray) -> np.ndarray:
        """t for one arm. It scales with 1/Δ̃², so arms and phases with gaps in one proportion share it."""
        shape = gaps / gaps.max()
        if shape.tobytes() not in self._solved:
            self._solved[shape.tobytes()] = arm_allocation(self._weights, shape**2)
        return self._solved[shape.tobytes()] / gaps.max() ** 2

    def update(self, counts: np.ndarray, means: np.ndarray, halve: bool) -> None:
        """Drop the arms that cannot be best. With `halve`, also halve Δ̃ for those still in doubt."""
        widths = np.sqrt(self._beta(counts)[:, None] * mixed_variances(counts, self._weights**2))
        self.active = survivors(self.active, means @ self._weights, widths)
        if halve:
            self._gaps[self.active & (self.active.sum(axis=0) > 1)] /= 2

"""What Fed-PE's server learns from one phase, and what that tells a client."""

from typing import Any

import numpy as np

from netsim.protocols.elimination import designs


class PhaseModel:
    """θ̂_a and V_a for the `arms` that were pulled. Immutable.

    `counts` holds f_ia, `directions` e_ia and `estimates` θ̂_ia, each by client and arm.
    """

    def __init__(
        self, counts: np.ndarray, directions: np.ndarray, estimates: np.ndarray, version: int, known: int
    ) -> None:
        self.version, self.known = version, known
        self.arms = np.flatnonzero(counts.any(axis=0)).astype(np.int32)
        counts, directions, estimates = (part[:, self.arms] for part in (counts, directions, estimates))
        grams = np.einsum("ia,iaj,iak->ajk", counts, directions, directions)
        self._inverses = designs.pseudo_inverse(grams)
        self._thetas = np.einsum("ajk,ak->aj", self._inverses, np.einsum("ia,iak->ak", counts, estimates))
        self._spans = self._inverses @ grams  # projections, which V_a alone determines

    def parts(self) -> Any:
        rows, columns = np.triu_indices(self._thetas.shape[1])
        return self.arms, self._thetas, self._inverses[:, rows, columns]

    def read(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arms whose features lie in the span of V_a, with xᵀθ̂_a and √(xᵀV_a x) for each."""
        x = features[self.arms]
        outside = np.linalg.norm(x - np.einsum("ajk,ak->aj", self._spans, x), axis=1)
        covered = outside <= 1e-4 * np.linalg.norm(x, axis=1)
        norms = np.sqrt(np.abs(np.einsum("aj,ajk,ak->a", x, self._inverses, x)))
        return self.arms[covered], (x * self._thetas).sum(axis=1)[covered], norms[covered]

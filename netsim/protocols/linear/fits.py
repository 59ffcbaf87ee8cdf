"""Where fits are kept. Two savings live here, and neither changes a result.

All who hold a snapshot share one fit, within a limit on memory. And a compiled learner gets a client's
fits as an array of addresses, which Numba takes far more quickly than a list of arrays.
"""

import weakref
from collections import OrderedDict
from collections.abc import Callable

import numba
import numpy as np

from netsim.numerics.jit import bound, doubles_at
from netsim.protocols.linear.algebra import Algebra, Fit
from netsim.protocols.linear.summary import Snapshot

SHARED_FITS_BYTES = 1_000_000_000

Kernel = Callable[[np.ndarray, np.ndarray, int, np.ndarray], tuple[int, int, float]]
"""From the contexts, `Fits.addresses`, the number of observations held and the learner's constants, to
the arm, the deciding layer and the arm's leverage there. On reaching a layer whose address is 0 it
returns the arm -1 and that layer, and is called again once that is solved."""


def prepared(kernel: Kernel, constants: np.ndarray) -> Kernel:
    """The kernel, compiled for these constants."""
    return bound(kernel, np.empty((2, 2)), np.empty(1, np.int64), 0, constants)


@numba.njit(inline="always")
def matrix_at(address: int, dimension: int) -> np.ndarray:
    """In a kernel: the matrix of the fit at this address."""
    return numba.carray(doubles_at(address), (dimension, dimension + 1))


class Fits(list[Fit | None]):
    """A client's fit of each layer, or None where it must be solved. Change it only through `put`."""

    __slots__ = ("addresses",)

    def __init__(self, layers: int) -> None:
        super().__init__([None] * layers)
        self.addresses = np.zeros(layers, np.int64)

    def put(self, layer: int, fit: Fit | None) -> None:
        """Holding the fit keeps its address valid."""
        self[layer] = fit
        self.addresses[layer] = fit.address if fit else 0

    def release(self, only_shared: bool = False) -> None:
        """Have the layers solved again when they are next needed."""
        for layer, fit in enumerate(self):
            if fit and (fit.shared or not only_shared):
                self.put(layer, None)


class SharedFits:
    """The fits of a run's snapshots, of which there can be `wanted` at once."""

    def __init__(self, algebra: Algebra, wanted: int) -> None:
        self._algebra = algebra
        self.crowded = False
        """Whether they have filled their memory. From then on the oldest are dropped, and clients keep
        none between requests."""
        self._most = SHARED_FITS_BYTES // (8 * algebra.dimension * (algebra.dimension + 1) + 300) + 1
        self._may_crowd = wanted > self._most
        self._solved: OrderedDict[weakref.ref[Snapshot], None] = OrderedDict()  # those alive, oldest first

    def of(self, snapshot: Snapshot, now: int) -> Fit:
        """The snapshot's fit, which the caller must not change."""
        if self._algebra.fades and snapshot.count:
            return self._algebra.solve(snapshot, now)
        fit = snapshot.fit
        if fit is None:
            fit = snapshot.fit = self._algebra.solve(snapshot, now)
            fit.shared = True
            if self._may_crowd:
                self._admit(snapshot)
        return fit

    def _admit(self, snapshot: Snapshot) -> None:
        solved = self._solved
        solved[weakref.ref(snapshot, lambda dead: solved.pop(dead, None))] = None
        if len(solved) > self._most and (oldest := solved.popitem(last=False)[0]()):
            self.crowded, oldest.fit = True, None

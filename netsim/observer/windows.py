"""The busiest window of time, for each client and for all together. Only `netsim tune` asks for it."""

from collections.abc import Sequence

import numpy as np

from netsim.numerics.jit import kernel

EVERYONE = -1
_TALLY = np.dtype([(name, "i8") for name in ("window", "bytes", "worst_window", "worst_bytes")])


@kernel
def _book(charges: np.ndarray, length: int, tallies: np.ndarray) -> None:
    for charge in charges:
        window = charge["time"] // length
        for tally in (tallies[charge["client"]], tallies[EVERYONE]):
            if tally["window"] != window:
                tally["window"] = window
                tally["bytes"] = 0
            tally["bytes"] += charge["bytes"]
            if tally["bytes"] > tally["worst_bytes"]:
                tally["worst_window"] = window
                tally["worst_bytes"] = tally["bytes"]


class Windows:
    """Windows of each of these lengths follow each other from time 0.

    Only the current one and the worst are kept, so memory does not grow with their number.
    """

    def __init__(self, clients: int, lengths: Sequence[int]) -> None:
        self._lengths = lengths
        self._tallies = np.zeros((len(lengths), clients + 1), _TALLY)

    def book(self, charges: np.ndarray) -> None:
        """Count the next bytes: records of `time`, `client` and `bytes`, in order of time."""
        for length, tallies in zip(self._lengths, self._tallies, strict=True):
            _book(charges, length, tallies)

    def table(self) -> dict[str, np.ndarray]:
        """For each length, and each client or `EVERYONE`: the number and bytes of the busiest window."""
        lengths, rows = self._tallies.shape
        return {
            "length_ns": np.repeat(self._lengths, rows),
            "client": np.tile(np.append(np.arange(rows - 1), EVERYONE), lengths),
            "window": self._tallies["worst_window"].ravel(),
            "bytes": self._tallies["worst_bytes"].ravel(),
        }

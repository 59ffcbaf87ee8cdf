"""Where each observation is. It is the engine's check that none is merged twice or mislaid."""

from array import array
from collections.abc import Iterable

import numpy as np

FATES = ("merged", "pending", "lost", "unused")


class BrokenContract(RuntimeError):
    """A protocol has not kept to `netsim.contract.nodes`."""


class Ledger:
    """The fate of each observation of one run. Claims are taken at once, and checked in batches."""

    def __init__(self, clients: int) -> None:
        self.settled = 0
        self.owners = array("i")
        """The client that made each observation, once the observer has booked it."""
        self._fates = bytearray()  # 0 until it is settled
        self._claims = {fate: array("q") for fate in FATES}
        self._counts = {fate: np.zeros(clients, np.int64) for fate in FATES}

    def settle(self, ids: Iterable[int], fate: str) -> None:
        """Claim that these observations have one of the `FATES`."""
        claims = self._claims[fate]
        before = len(claims)
        claims.extend(ids)
        self.settled += len(claims) - before

    def audit(self) -> None:
        """Book the claims made since the last audit."""
        self._fates += bytes(len(self.owners) - len(self._fates))
        fates, owners = np.frombuffer(self._fates, np.uint8), np.frombuffer(self.owners, np.int32)
        for code, (fate, claims) in enumerate(self._claims.items(), 1):
            if not claims:
                continue
            ids = np.sort(claims)
            del claims[:]
            if ids[0] < 0 or ids[-1] >= len(fates):
                raise BrokenContract(f"an observation that was never made is {fate}")
            again = (fates[ids] > 0) | np.append(False, ids[1:] == ids[:-1])
            if again.any():
                first = ids[again][0]
                raise BrokenContract(
                    f"observation {first} is {fate}, but was already {FATES[(fates[first] or code) - 1]}"
                )
            fates[ids] = code
            np.add.at(self._counts[fate], owners[ids], 1)

    def close(self) -> dict[str, np.ndarray]:
        """Each client's count of each fate, once all that is held has been claimed as pending."""
        self.audit()
        if 0 in self._fates:
            raise BrokenContract(
                f"observation {self._fates.index(0)} is not held, carried, merged or discarded"
            )
        return {f"observations_{fate}": counts for fate, counts in self._counts.items()}

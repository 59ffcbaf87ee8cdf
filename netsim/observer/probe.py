"""What hosts tell the observer."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from netsim.observer.ledger import BrokenContract
from netsim.observer.observer import Observer


class RunProbe:
    """The `Probe` that all nodes of a run share. `now` gives the time, and `stop` ends the run."""

    def __init__(self, observer: Observer, now: Callable[[], int], stop: Callable[[], None]) -> None:
        self.observer, self.decisions, self.ledger = observer, observer.decisions, observer.ledger
        self._now, self._stop = now, stop
        self.finished = False
        """Whether the protocol has ended the run."""
        self.answer: Any = None

    def updated(self, layer: int) -> int:
        return self.decisions.updated(layer, self._now())

    def merged(self, ids: Iterable[int]) -> None:
        self.ledger.settle(ids, "merged")

    def discarded(self, ids: Iterable[int], why: str) -> None:
        if why not in ("lost", "unused"):
            raise BrokenContract(f"an observation is discarded as 'lost' or 'unused', not '{why}'")
        self.ledger.settle(ids, why)

    def record(self, table: str, row: Mapping[str, Any]) -> None:
        self.observer.own_tables.add(table, row)

    def finish(self, answer: Any) -> None:
        self.answer, self.finished = answer, True
        self._stop()

    def exchange(self, opened: bool) -> None:
        """A client has opened an exchange, or has none open any more."""
        self.observer.exchanges.change(self._now(), opened)

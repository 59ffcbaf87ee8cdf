"""What a protocol says of itself, so that the report, `netsim check` and `netsim tune` need not guess.

A key is a dotted path within the protocol, as a scenario would write it: `upload.every`.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from netsim.contract.nodes import Task

Aim = Literal["regret", "best-arm"]
"""To earn reward while learning, or to name the best arms with few samples."""


class Throttle(NamedTuple):
    """A key that trades regret for bytes. Its range goes from nearly always sending to nearly never."""

    key: str
    low: float
    high: float
    saves: Literal["higher", "lower"] = "higher"
    """Which values send fewer bytes."""
    kind: Literal["number", "count", "seconds", "ratio", "growth"] = "number"
    """A `ratio` is one of determinants, above 1, and a `growth` is such a ratio less 1."""
    replaced_by: tuple[str, ...] = ()
    """Keys that cannot stand beside it. It is not searched if the user gives one of them a range."""

    def under(self, parent: str) -> "Throttle":
        """The same, for a part that stands at the key `parent`."""
        rivals = tuple(f"{parent}.{key}" for key in self.replaced_by)
        return self._replace(key=f"{parent}.{self.key}", replaced_by=rivals)


class Choice(NamedTuple):
    """A key with a few values that are worth comparing, such as `codec` or `on_join`."""

    key: str
    values: Sequence[Any]

    def under(self, parent: str) -> "Choice":
        """The same, for a part that stands at the key `parent`."""
        return self._replace(key=f"{parent}.{self.key}")


Tunable = Throttle | Choice


class Pace(NamedTuple):
    """What limits how often a protocol can exchange, in seconds."""

    span: float
    """That the requests take."""
    round_trip: float
    """Of the quickest group of clients."""
    slowest_trip: float

    def at_most(self, wanted: float, each_s: float) -> float:
        """How many of the wanted exchanges take place, if one lasts so long and must end before the next."""
        return wanted / (1 + wanted * each_s / self.span) if self.span else min(wanted, 1)


class Effort(NamedTuple):
    """A rough idea of a run's work, for an estimate of its time."""

    messages: float = 0
    why: str = ""
    """Ends a sentence that gives their number."""
    matrices: float = 1
    """In a message, on average."""
    on_return: int = 0
    """The messages that a return from a crash costs."""
    layers: int = 0
    """The linear models that a decision may consult."""
    solves: int = 0
    """The matrices that are solved anew for each request, as for a personal model."""
    fades: bool = False
    """Whether statistics do, which each request pays for."""
    rounded: bool = False
    """Whether a codec works on every message, as `compact` does."""


def most_gain(task: Task) -> float:
    """No data of a run can raise a log determinant by more than this."""
    dimension = task.dimension or 1
    return dimension * math.log1p(task.requests / dimension)


def determinant_throttle(
    key: str, task: Task, ratio: bool = False, replaced_by: tuple[str, ...] = ()
) -> Throttle:
    """The C of a rule that sends when a determinant grows by the factor 1 + C; with `ratio`, the factor."""
    least, most = max(min(0.01, task.clients**-2), 1e-3), min(most_gain(task), 600)
    low, high = map(math.exp if ratio else math.expm1, (least, most))
    return Throttle(key, low, high, kind="ratio" if ratio else "growth", replaced_by=replaced_by)


def round_throttle(key: str, task: Task) -> Throttle:
    """The D of a rule that sends when requests times the gain in log determinant exceed D."""
    return Throttle(key, 0.01, float(f"{task.requests * most_gain(task):.3g}"))

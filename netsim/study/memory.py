"""Whether a study fits this machine."""

import math

from netsim.core import machine
from netsim.core.errors import InputError
from netsim.core.units import format_bytes
from netsim.scenario.load import Point, Study
from netsim.scenario.tree import where

_PROCESS = 250_000_000


def estimate(point: Point) -> int:
    """The bytes that one run needs, if each active client comes to hold one matrix of its own."""
    task = point.settings.problem.task(point.cast)
    matrix = 12 * task.dimension**2  # packed sums, and their fit
    shared = 3 * matrix * (2 + math.ceil(math.log2(task.dimension + 1))) + 32 * task.arms * task.dimension
    active = min(task.clients, task.requests)
    return _PROCESS + shared + 400 * task.clients + active * (5_000 + matrix) + 5 * task.requests


def workers_that_fit(study: Study) -> int:
    """How many of its largest runs fit in memory at once. Raises if not even one does."""
    largest = max(study.points, key=estimate)
    needed, total = estimate(largest), machine.memory()
    if needed > total:
        cause = f"a run needs about {format_bytes(needed)} of memory; this machine has {format_bytes(total)}."
        place = where(largest.tree, ("clients",)) or study.title
        raise InputError(f"{cause} Use fewer clients, or a smaller dimension.", "clients", place)
    return total // needed

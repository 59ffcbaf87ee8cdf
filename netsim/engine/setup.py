"""What the engine is given: built models, and nothing of where they came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from netsim.core.settings import Cast
from netsim.core.streams import Stream
from netsim.network.settings import Access, Network
from netsim.numerics.delays import Latency
from netsim.problems.base import Problem
from netsim.protocols.base import Protocol
from netsim.workload.arrivals import Arrivals
from netsim.workload.availability import Availability


@dataclass(frozen=True)
class Cohort:
    """Clients with the same settings."""

    name: str | None
    members: range
    access: Access
    availability: Availability | None
    compute: Latency | None


@dataclass(frozen=True)
class Setup:
    cast: Cast
    stream: Stream
    problem: Problem
    protocol: Protocol
    arrivals: Arrivals
    weights: np.ndarray | None
    """Each client's share of the requests, if they differ."""
    network: Network
    availability: Availability | None
    """The one that cohorts share unless they have their own."""
    cohorts: Sequence[Cohort]
    record: Collection[str]
    warmup: int | None

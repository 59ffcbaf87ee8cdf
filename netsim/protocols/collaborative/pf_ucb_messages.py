"""PF-UCB's own messages. `netsim.protocols.collaborative.pf_ucb` has the rules."""

from typing import NamedTuple

import numpy as np

from netsim.protocols.collaborative.pf_ucb_schedule import ActiveSet
from netsim.protocols.collaborative.sampling import sampling_forms


class Average(NamedTuple):
    """The server's call to drop arms: the average of the agents' means."""

    phase: int
    level: int
    means: np.ndarray
    variances: np.ndarray | None
    """Of the agent's mixed estimates, if a deadline has left any above the schedule's."""


class Active(NamedTuple):
    """An agent's answer to an average: for each arm whether it is kept, and the best of them."""

    phase: int
    level: int
    arms: np.ndarray
    best: int


class Union(NamedTuple):
    """It opens a phase: for each arm, whether an undecided agent keeps it."""

    level: int
    arms: np.ndarray


# `arms` gives a rejoined agent its active set back, and is sent only inside a state.
FORMS = sampling_forms({"average": Average, "active": Active, "union": Union, "arms": ActiveSet})

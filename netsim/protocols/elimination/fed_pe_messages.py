"""Fed-PE's messages. `netsim.protocols.elimination.fed_pe` has the rules."""

from typing import NamedTuple

import numpy as np

from netsim.protocols.elimination.fed_pe_model import PhaseModel


class ModelCall(NamedTuple):
    """The server's call to drop arms on this model."""

    round: int
    model: PhaseModel


class Active(NamedTuple):
    """A client's answer to a model: the arms that it keeps."""

    round: int
    arms: np.ndarray


class Plan(NamedTuple):
    """The server's call to pull each of these arms so many times."""

    round: int
    arms: np.ndarray
    counts: np.ndarray


class Estimates(NamedTuple):
    """A client's answer to a plan: ȳ x / ‖x‖² for each arm that it pulled."""

    round: int
    arms: np.ndarray
    thetas: np.ndarray


class State(NamedTuple):
    """The answer to a fetch."""

    active: np.ndarray
    model: PhaseModel | None
    """None before the first, and when the call that follows brings it."""
    answered: bool
    """Whether the client has answered the open round. If not, the call follows."""


class ModelVersion(NamedTuple):
    """What travels beside a model, for the observer."""

    version: int
    known: int
    """The observations of all phases up to the model's."""


FORMS = {
    "model": ModelCall,
    "active": Active,
    "plan": Plan,
    "estimates": Estimates,
    "fetch": None,
    "state": State,
}

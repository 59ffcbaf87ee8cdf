"""A client that has the server decide, so that its arms come later than its requests."""

from typing import NamedTuple

import numpy as np

from netsim.contract.nodes import Client


class WaitOutcome(NamedTuple):
    """How a request's wait has ended."""

    request: int
    answered: bool
    """If so, the client's `choose` is called next, and returns the arm that came. If not, it is unserved."""


class AskingClient(Client):
    """The client of a `Deployment` that `asks`. Each call to it may end one request's wait."""

    outcome: WaitOutcome | None = None
    """That of the last call, until the engine takes it."""

    def ask(self, request: int, contexts: np.ndarray, arrived: int) -> None:
        """The request with this number, which came at the time `arrived`, needs an arm."""
        raise NotImplementedError

"""When an asynchronous client uploads."""

import math
from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from netsim.core.settings import Count, Model, NonNegative, Period, model_of
from netsim.protocols.linear.ridge import LazyClient


class Backlog:
    """A client's fresh data, as an upload rule sees them."""

    __slots__ = ("_client", "clients", "layer", "since")

    def __init__(self, client: LazyClient, clients: int) -> None:
        self._client = client
        self.clients = clients
        """The number of clients in the run."""
        self.layer = 0
        """The layer in question."""
        self.since = client.port.now
        """When the client last uploaded, or started."""

    @property
    def count(self) -> int:
        """The fresh observations, in all layers."""
        return sum(batch.count for batch in self._client.fresh.values())

    @property
    def elapsed(self) -> int:
        """Nanoseconds since the client last uploaded, or started."""
        return self._client.port.now - self.since

    @property
    def gain(self) -> float:
        """log det(snapshot + fresh) - log det(snapshot), in the layer in question."""
        return self._client.gain(self.layer)

    def gain_exceeds(self, level: float) -> bool:
        """Whether `gain > level`. It seldom needs a determinant, so it is much faster."""
        client = self._client
        level *= 1 + 1e-9  # an exact tie, which unit contexts make, is not left to rounding
        batch = client.fresh[self.layer]
        if not client.kit.space.fades:
            if batch.gain <= level:
                return False
            if math.log1p(batch.trace) > level:
                return True
        return client.gain(self.layer) > level


class UploadRule(Model):
    """It is asked only when no exchange is open and the layer has fresh data. All layers then go up."""

    @abstractmethod
    def due(self, backlog: Backlog) -> bool:
        """Whether to upload: asked for the layer just played, and for every layer after an answer."""

    def patience(self, backlog: Backlog) -> int | None:
        """When it is not due: the nanoseconds after which to ask again, even with no new observation."""
        return None


AnyUploadRule = Annotated[UploadRule, model_of("upload")]


class Determinant(UploadRule):
    """When fresh data multiply a layer's determinant by more than 1 + `threshold` (C; by default 1/M²)."""

    threshold: NonNegative | None = None

    def level(self, clients: int) -> float:
        return math.log1p(clients**-2 if self.threshold is None else self.threshold)

    def due(self, backlog: Backlog) -> bool:
        return backlog.gain_exceeds(self.level(backlog.clients))


class Periodic(UploadRule):
    """By the clock: once `every` has passed since the last upload, if there is anything to send."""

    every: Annotated[Period, Field(description="the time between uploads, such as 30 s")]

    def due(self, backlog: Backlog) -> bool:
        return backlog.elapsed >= self.every

    def patience(self, backlog: Backlog) -> int:
        return self.every - backlog.elapsed


class ByCount(UploadRule):
    """After `every` so many observations."""

    every: Annotated[Count, Field(description="the observations between uploads, such as 50")]

    def due(self, backlog: Backlog) -> bool:
        return backlog.count >= self.every

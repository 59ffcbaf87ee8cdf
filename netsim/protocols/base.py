"""The settings that every protocol has."""

import math
from abc import abstractmethod
from collections.abc import Iterable

from netsim.contract.declarations import Aim, Effort, Pace, Tunable
from netsim.contract.nodes import Deployment, Task
from netsim.contract.over_bytes import over_bytes
from netsim.core.settings import Model
from netsim.core.streams import Stream
from netsim.protocols.undeclared import guessed_keys


class Protocol(Model):
    """An algorithm, with its settings. `netsim.contract.nodes` has the rules for its nodes."""

    def suits(self, task: Task) -> Iterable[str]:
        """Raise `InputError` if it cannot run on this task; return the defaults derived from it."""
        return ()

    @abstractmethod
    def deploy(self, task: Task, stream: Stream) -> Deployment:
        """The makers of one run's server and clients. `stream` is for their own random choices."""

    def central(self) -> "Protocol | None":
        """The same learner with all data at once and for free, if there is one: the twin for `explain`."""
        return None

    def declared_aim(self) -> Aim:
        """What it is judged by. By default that is regret, unless its type ends in `-bai`."""
        return "best-arm" if self.type.endswith("-bai") else "regret"

    def deployable(self) -> bool:
        """False for a reference that gets its data for free, as one with `sharing: central` does."""
        return getattr(self, "sharing", None) != "central"

    def takes_late_rewards(self) -> bool:
        """Whether it can run under `feedback`, for which its client needs `Client.defer`."""
        return False

    def tunable_keys(self, task: Task, span: float) -> Iterable[Tunable]:
        """The keys that `netsim tune` may change. The requests take about `span` seconds."""
        return guessed_keys(self, task, span)

    def expected_effort(self, task: Task, pace: Pace) -> Effort:
        """Private, and only for `netsim check`. By default, each client takes part in some phases."""
        return Effort(messages=3 * task.clients * math.log2(1 + task.requests / task.clients))


class OverBytes(Protocol):
    """Another protocol, as it is deployed under `wire: bytes`."""

    inner: Protocol

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        return over_bytes(self.inner.deploy(task, stream))

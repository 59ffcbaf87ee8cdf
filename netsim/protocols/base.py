"""The settings that every protocol has."""

from abc import abstractmethod
from collections.abc import Iterable

from netsim.contract.nodes import Deployment, Task
from netsim.core.settings import Model
from netsim.core.streams import Stream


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

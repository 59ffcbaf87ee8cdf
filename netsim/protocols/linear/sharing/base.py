"""What a way of sharing is. `pushes.Sharing` is the kind that a plugin writes."""

from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple

from netsim.contract.declarations import Effort, Pace
from netsim.contract.nodes import Deployment, Task
from netsim.core.settings import model_of
from netsim.protocols.linear.part import Part
from netsim.protocols.linear.parts import Parts


class Outlook(NamedTuple):
    """What the messages of a run can be reckoned from, before it begins."""

    task: Task
    pace: Pace
    layers: int
    gain: float
    """About what all its data add to a log determinant, with what makes up for fading."""

    def crossings(self, level: float) -> float:
        """How often one client or another sees a rise of `level`. Each does so a few times at the start."""
        wanted = self.gain / level + self.layers * self.task.clients if level else self.task.requests
        return min(wanted, self.task.requests)


class BaseSharing(Part):
    """A server, clients and the messages between them."""

    sends: ClassVar[bool] = True
    takes_layers: ClassVar[bool] = True
    """Whether it can share the several models of a layered learner."""

    def expected_effort(self, outlook: Outlook) -> Effort:
        """Roughly, for `netsim check`. By default, as for uploads at a middling threshold."""
        return Effort(2 * outlook.crossings(0.1), on_return=2) if self.sends else Effort()

    @abstractmethod
    def deploy(self, parts: Parts) -> Deployment:
        """The nodes of one run, and the forms of their messages. The protocol fills in the other fields."""


AnySharing = Annotated[BaseSharing, model_of("sharing")]

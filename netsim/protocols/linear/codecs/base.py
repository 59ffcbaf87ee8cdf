"""What a codec is: it sets both a message's bytes and the numbers that arrive."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np

from netsim.core.settings import model_of
from netsim.protocols.linear.batch import Batch
from netsim.protocols.linear.part import Local, Part
from netsim.protocols.linear.summary import Summary


class Codec(Part):
    """Clients encode their uploads with it, and the server its state. A summary of nothing needs none."""

    conservative: ClassVar[bool] = False
    """Whether the Gram matrix that arrives is never below the one that was sent. See `Algebra`."""

    def is_exact(self) -> bool:
        """Whether the sums arrive unchanged. If so, the observer can tell an impossible information gap."""
        return False

    @abstractmethod
    def encode(self, summary: Summary, local: Local) -> Any:
        """The body: numbers, text, arrays and tuples of them. The count and the time are sent anyway."""

    def decode(self, body: Any, dimension: int) -> np.ndarray:
        """The packed sums, from the body alone. By default the body is those sums."""
        return np.asarray(body, float)

    def encode_own(self, batch: Batch, summary: Summary, local: Local) -> Any:
        """As `encode`, at a client, which may still have the observations themselves."""
        return self.encode(summary, local)


AnyCodec = Annotated[Codec, model_of("codec")]

"""DisLinUCB (Wang, Hu, Chen and Wang 2019)."""

from netsim.protocols.linear.learners.linucb import Optimistic
from netsim.protocols.linear.sharing.rounds import Synchronous


class DisLinUCB(Optimistic, Synchronous):
    """LinUCB on all that a client holds; any client can trigger a round of all."""

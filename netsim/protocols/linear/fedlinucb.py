"""FedLinUCB (He, Wang, Min and Gu 2022)."""

from netsim.protocols.linear.learners.linucb import Optimistic
from netsim.protocols.linear.sharing.uploads import Asynchronous


class FedLinUCB(Optimistic, Asynchronous):
    """LinUCB on the server's snapshot; each client uploads on its own."""

"""Sync-FedSupLinUCB (Fan, Zhou, Tian and Shen 2023, Algorithm 4)."""

from netsim.protocols.linear.learners.slucb import Layered
from netsim.protocols.linear.sharing.rounds import Synchronous


class SyncFedSupLinUCB(Layered, Synchronous):
    """S-LUCB on all that a client holds; each layer is shared in rounds of all clients."""

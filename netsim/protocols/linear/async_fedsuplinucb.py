"""Async-FedSupLinUCB (Fan, Zhou, Tian and Shen 2023, Algorithm 3)."""

from netsim.protocols.linear.learners.slucb import Layered
from netsim.protocols.linear.sharing.uploads import Asynchronous


class AsyncFedSupLinUCB(Layered, Asynchronous):
    """S-LUCB on the server's snapshot; each client uploads on its own."""

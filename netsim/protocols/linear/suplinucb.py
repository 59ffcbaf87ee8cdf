"""SupLinUCB (Chu, Li, Reyzin and Schapire 2011), as S-LUCB with the constants of the federation."""

from netsim.protocols.linear.learners.slucb import Layered
from netsim.protocols.linear.sharing.solo import Solo


class SupLinUCB(Layered, Solo):
    """S-LUCB with no messages: each client alone, or one central learner."""

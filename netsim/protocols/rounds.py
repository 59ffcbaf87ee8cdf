"""What protocols of any family need if they work in rounds: a quorum's size, and the `rounds` table."""

import math

from netsim.contract.nodes import Port
from netsim.core.units import SECOND


def share_of(share: float, count: int) -> int:
    """Rounded up; 0.7 of 10 is 7, whatever floating point says."""
    return math.ceil(round(share * count, 9))


def record_round(
    port: Port, layer: int, number: int, opened: int, called: int, answered: int, cause: str | None
) -> None:
    """Add a round to the `rounds` table: one that closes now, or with no `cause`, one that never did."""
    row = {
        "layer": layer,
        "round": number,
        "opened_s": opened / SECOND,
        "closed_s": port.now / SECOND if cause else math.nan,
        "called": called,
        "answered": answered,
        "closed_by": cause,
    }
    port.record("rounds", row)

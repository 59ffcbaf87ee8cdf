"""The output of `ping` on Linux, macOS and Windows."""

import re
from typing import NamedTuple

from netsim.traces.tabular.text import lines_of

_SIGNS = re.compile(
    r"^\s*PING6?[ (]\S.*bytes|^\s*Pinging \S|icmp_[sr]eq[= ]\d|[=<]\d+ ?ms TTL=\d", re.MULTILINE
)
_REPLY = re.compile(r"\w([=<])(\d+(?:[.,]\d+)?) ?ms\b")
_SENT = re.compile(r"(\d+) packets transmitted|Sent = (\d+)")


class Ping(NamedTuple):
    round_trips: list[float]
    """In milliseconds, in the order of the replies."""
    sent: int | None
    """From the summary, if there is one."""


def parse_ping(text: str) -> Ping | None:
    """None if the text is something else."""
    if not _SIGNS.search(text, 0, 8192):
        return None
    round_trips, sent = [], None
    for line in lines_of(text):
        if (reply := _REPLY.search(line)) and "DUP!" not in line:
            # Windows writes `time<1ms`; take the middle of what that allows.
            round_trips.append(float(reply[2].replace(",", ".")) / (2 if reply[1] == "<" else 1))
        elif summary := _SENT.search(line):
            sent = (sent or 0) + int(summary[1] or summary[2])
    return Ping(round_trips, sent)

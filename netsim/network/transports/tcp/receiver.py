"""The receiving end, and its acknowledgements on their way back.

1. Every second packet is acknowledged at once. A lone one waits 40 ms, or for data that goes the other way.
2. A connection's first packet, one beyond a gap, one that fills a gap and a needless copy do not wait.
3. An acknowledgement can be lost like any packet. The next one then says all that it said.
4. It waits behind data that is queued on the way back, but holds nothing up itself.
"""

import numpy as np

from netsim.core.units import SECOND
from netsim.network.transports.tcp.records import ACK_LOST, Record
from netsim.numerics.jit import kernel

_DELAY = SECOND // 25


@kernel
def take(s: Record, segments: np.ndarray, acks: np.ndarray, packet: Record, delay: int, free: int) -> None:
    """A packet arrives at its `time`, which may lie ahead. The way back is as for `_acknowledge`."""
    number, segment = packet.segment, segments[packet.segment % len(segments)]
    may_wait = number == s.expected > s.highest
    if number >= s.expected and not segment.arrived:
        segment.arrived = True
        if number > s.expected:
            segments[s.held % len(segments)].nth_held = number
            s.held, s.highest = s.held + 1, max(s.highest, number)
        while s.expected < s.segments and segments[s.expected % len(segments)].arrived:
            s.received += segments[s.expected % len(segments)].size
            s.expected += 1
    if s.lone and packet.time < s.latest + _DELAY:
        may_wait = False
        _withdraw(s)
    else:
        s.unheard = packet.fate & ACK_LOST
    s.latest, s.lone, packet.received = packet.time, may_wait, s.received
    if not s.unheard:
        _acknowledge(s, acks, packet.time + _DELAY * may_wait, delay, free)


@kernel
def hurry(s: Record, acks: np.ndarray, now: int, delay: int, free: int) -> None:
    """Data leaves this end now, and acknowledges all so far."""
    if s.latest <= now and (s.unheard or (s.lone and now < s.latest + _DELAY)):
        _withdraw(s)
        s.lone = s.unheard = False
        _acknowledge(s, acks, now, delay, free)


@kernel
def _withdraw(s: Record) -> None:
    """Take back the acknowledgement that was planned for a lone packet."""
    if not s.unheard:
        s.acks_sent -= 1


@kernel
def _acknowledge(s: Record, acks: np.ndarray, time: int, delay: int, free: int) -> None:
    """It leaves at `time` and takes `delay`, but what is queued before it is not through until `free`."""
    time = max(time + delay, free) + s.ack_time
    if s.acks_read < s.acks_sent:
        time = max(time, acks[(s.acks_sent - 1) % len(acks)].time)
    ack = acks[s.acks_sent % len(acks)]
    ack.time, ack.expected, ack.held = time, s.expected, s.held
    s.acks_sent += 1

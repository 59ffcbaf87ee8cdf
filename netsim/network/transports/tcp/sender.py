"""The sending end: what may be sent, and what is taken for lost.

1. The bytes in flight never exceed the window.
2. The window grows by what is acknowledged, up to the threshold (slow start), and then by one packet
   a round trip (RFC 5681).
3. A packet is lost once three later ones have arrived. It is sent again at once, and the window is
   halved, once for all that was then in flight (RFC 6675).
4. If nothing new is acknowledged for a timeout, all in flight is taken for lost, even if it is only
   late. The window starts again from one packet, and the timeout doubles.
5. The timeout is the smoothed round trip, plus four deviations or a least margin (RFC 6298, Linux).
6. The window is kept between messages, and halved for each timeout's worth of silence (RFC 2861, Linux).

Where TCPs differ, it does as ns-3 does. The acknowledgement that ends a recovery grows the window by
all that it covers after rule 3, and after rule 4 only by what was first sent since the timeout. Any new
acknowledgement undoes the doubling, so on a very slow link the timeout may never catch up.
"""

import numpy as np

from netsim.core.units import NEVER, SECOND
from netsim.network.transports.tcp.records import Record
from netsim.numerics.jit import kernel

LONGEST_TIMEOUT = 60 * SECOND


@kernel
def catch_up(s: Record, segments: np.ndarray, acks: np.ndarray, now: int) -> None:
    """Read the acknowledgements, and suffer the timeouts, that are due by `now`."""
    while True:
        ack, waiting = acks[s.acks_read % len(acks)], s.acks_read < s.acks_sent
        if waiting and ack.time <= min(now, s.deadline):
            s.acks_read += 1
            _acknowledge(s, segments, ack)
        elif s.deadline <= now:
            _time_out(s, segments, waiting or s.approaching > 0)
        else:
            return


@kernel
def write(s: Record, size: int, now: int) -> None:
    """Add a message to the stream, after rule 6."""
    timeouts = (now - s.last_sent - 1) // _timeout(s)
    if s.decays and timeouts > 0 and s.acknowledged == s.segments:
        s.threshold = max(s.threshold, 3 * s.window // 4)
        halved = (s.window // s.size >> min(timeouts, 62)) * s.size
        s.window = max(halved, min(s.window, s.initial))
    s.written += size


@kernel
def release(s: Record, segments: np.ndarray, packets: np.ndarray, now: int) -> tuple[int, int]:
    """Fill `packets` with those that may leave now, lost ones first. Returns their count and bytes resent."""
    count = resent = 0
    s.resend = max(s.resend, s.acknowledged)
    while True:
        again = s.resend < s.judged
        number = s.resend if again else s.segments
        segment = segments[number % len(segments)]
        if again and (segment.flying or segment.held):
            s.resend += 1
            continue
        size = segment.size if again else min(s.size, s.written - s.cut)
        if not size or (s.flying + size > s.window and not (again and s.urgent)):
            break
        if again:
            resent += size + s.header
        else:
            segment.size, segment.sent, segment.arrived, segment.held = size, now, False, False
            s.segments += 1
            s.cut += size
        segment.flying, segment.resent, s.urgent = True, again, False
        s.flying += size
        packet = packets[count]
        packet.time, packet.size, packet.segment = now, size + s.header, number
        count += 1
    if count:
        s.last_sent = now
        if s.deadline == NEVER:
            s.deadline = now + _timeout(s)
    return count, resent


@kernel
def _timeout(s: Record) -> int:
    """Rule 5."""
    return int(s.round_trip + max(4 * s.deviation, s.margin))


@kernel
def _acknowledge(s: Record, segments: np.ndarray, ack: Record) -> None:
    first = s.acknowledged
    if ack.expected > first:
        oldest = segments[first % len(segments)]
        if not oldest.resent:  # or it is not known which copy arrived (Karn)
            error = ack.time - oldest.sent - s.round_trip
            s.round_trip += error / 8
            s.deviation += (abs(error) - s.deviation) / 4
            s.needless = 0
        ends_recovery = first < s.recovery <= ack.expected
        earned = 0
        for number in range(first, ack.expected):
            segment = segments[number % len(segments)]
            _ground(s, segment)
            if s.fast or not ends_recovery or number >= s.recovery:
                earned += segment.size
        s.acknowledged, s.backoff = ack.expected, 1
        s.deadline = ack.time + _timeout(s) if ack.expected < s.segments else NEVER
        if ends_recovery:
            s.fast = False
        if not s.fast:
            _grow(s, earned)
    while s.held_read < ack.held:
        number = segments[s.held_read % len(segments)].nth_held
        s.held_read += 1
        if number > s.acknowledged:
            _note_held(s, segments, number)


@kernel
def _grow(s: Record, earned: int) -> None:
    """Rule 2, in whole segments."""
    whole, s.odd_bytes = divmod(s.odd_bytes + earned, s.size)
    if s.window < s.threshold:
        more = min(whole * s.size, s.threshold - s.window)
        s.window += more
        whole -= more // s.size
    if whole:
        more, s.credit = divmod(s.credit + whole, s.window // s.size)
        s.window += more * s.size


@kernel
def _note_held(s: Record, segments: np.ndarray, number: int) -> None:
    """Rule 3."""
    segments[number % len(segments)].held = True
    _ground(s, segments[number % len(segments)])
    if number > s.furthest:
        s.third, s.second, s.furthest = s.second, s.furthest, number
    for earlier in range(max(s.judged, s.acknowledged), s.third):
        _ground(s, segments[earlier % len(segments)])
    s.judged = max(s.judged, s.third)
    if s.recovery <= s.acknowledged < s.judged:
        s.window = s.threshold = max(s.window // 2, 2 * s.size)
        s.recovery, s.fast, s.urgent = s.segments, True, True


@kernel
def _ground(s: Record, segment: Record) -> None:
    """Stop counting a segment against the window."""
    if segment.flying:
        segment.flying = False
        s.flying -= segment.size


@kernel
def _time_out(s: Record, segments: np.ndarray, only_late: bool) -> None:
    """Rule 4.

    The timeout stops growing at a minute, unless an answer is `only_late`: a real connection would
    give up on so slow a path, and this one must not flood it instead.
    """
    if s.backoff == 1:
        s.threshold = max(s.window // 2, 2 * s.size)
    s.window, s.fast = s.size, False
    s.needless += only_late
    s.resend, s.judged, s.recovery = s.acknowledged, s.segments, s.segments
    for number in range(s.acknowledged, s.segments):
        _ground(s, segments[number % len(segments)])
    timeout = _timeout(s)
    longest = NEVER // 4 if only_late else max(timeout, LONGEST_TIMEOUT)
    if s.backoff == 1 or timeout * s.backoff < longest:
        s.backoff *= 2
    s.deadline += min(timeout * s.backoff, longest)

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
all that it covers after rule 3, and after rule 4 only by what was first sent since the timeout.

Positions and windows are in bytes of the stream, without headers, and times in nanoseconds.
"""

from collections import deque
from collections.abc import Iterable

from netsim.core.units import NEVER, SECOND

_LONGEST_TIMEOUT = 60 * SECOND
_EVIDENCE = 3  # later packets that must arrive before one is taken for lost


class Segment:
    """The bytes of the stream that one packet holds."""

    __slots__ = ("end", "flying", "held", "resent", "sent", "start")

    def __init__(self, start: int, end: int, sent: int) -> None:
        self.start, self.end, self.sent = start, end, sent
        self.flying = True
        """Whether it counts against the window."""
        self.held = False
        """Whether the receiver has said that it has it, beyond a gap."""
        self.resent = False


class Timer:
    """The estimate of the round trip, and the timeout that follows from it."""

    __slots__ = ("_deviation", "_margin", "_mean", "timeout")

    def __init__(self, round_trip: int, margin: int) -> None:
        self._mean, self._deviation, self._margin = float(round_trip), round_trip / 2, margin
        self.timeout = round_trip + max(margin, 2 * round_trip)

    def measure(self, round_trip: int) -> None:
        """Take one more sample."""
        error = round_trip - self._mean
        self._mean += error / 8
        self._deviation += (abs(error) - self._deviation) / 4
        spread = 4 * self._deviation
        self.timeout = int(self._mean + (spread if spread > self._margin else self._margin))


class Sender:
    """One direction's window, and its record of what is not yet acknowledged."""

    __slots__ = (
        *("_acknowledged", "_backoff", "_fast", "_flying", "_initial", "_judged", "_last_sent", "_latest"),
        *("_lost", "_next", "_open", "_recovery", "_size", "_threshold", "_timer", "_urgent"),
        *("_credit", "_odd_bytes", "deadline", "window", "written"),
    )

    def __init__(self, segment_size: int, initial_window: int, timer: Timer) -> None:
        self._size, self._initial, self._timer = segment_size, initial_window * segment_size, timer
        self.window, self._threshold = self._initial, NEVER
        self._odd_bytes = self._credit = 0  # bytes, and packets, that have not yet grown the window
        self.written = 0
        """The end of all that it has been given to send."""
        self._acknowledged = self._next = self._flying = self._last_sent = 0
        self._open: dict[int, Segment] = {}  # sent and not acknowledged, by start
        self._lost: deque[Segment] = deque()  # to be sent again
        self._latest: deque[int] = deque(maxlen=_EVIDENCE)  # starts of the furthest that the receiver holds
        self._judged = 0  # before this position, rule 3 has been applied
        self._recovery = 0  # a recovery lasts until this position is acknowledged
        self._fast = False  # whether it began by rule 3
        self._urgent = False  # whether the next resend may exceed the window
        self._backoff = 1
        self.deadline = NEVER
        """When it times out."""

    @property
    def backlogged(self) -> bool:
        """Whether anything waits for room in the window."""
        return self._next < self.written or bool(self._lost)

    def decay(self, now: int) -> None:
        """Apply rule 6, before a new message."""
        timeouts = (now - self._last_sent - 1) // self._timer.timeout
        if timeouts > 0 and not self._open:
            self._threshold = max(self._threshold, 3 * self.window // 4)
            halved = (self.window // self._size >> timeouts) * self._size
            self.window = max(halved, min(self.window, self._initial))

    def take(self, now: int) -> tuple[list[Segment], list[Segment]]:
        """The packets that may leave now: those that are sent again, and then new ones."""
        again, new = [], []
        room, lost = self.window - self._flying, self._lost
        while lost:
            segment = lost[0]
            if not segment.held and segment.end > self._acknowledged:  # else it has turned up after all
                size = segment.end - segment.start
                if size > room and not self._urgent:
                    room = 0
                    break
                segment.flying = segment.resent = True
                self._flying += size
                room, self._urgent = room - size, False
                again.append(segment)
            lost.popleft()
        start, written, size = self._next, self.written, self._size
        limit = start + room
        while start < written:
            end = start + size if start + size < written else written
            if end > limit:
                break
            segment = self._open[start] = Segment(start, end, now)
            new.append(segment)
            start = end
        self._flying += start - self._next
        self._next = start
        if again or new:
            self._last_sent = now
            if self.deadline == NEVER:
                self.deadline = now + self._timer.timeout
        return again, new

    def acknowledge(self, now: int, position: int, held: Iterable[Segment]) -> None:
        """The receiver has all before `position`, and these more packets beyond a gap."""
        start = self._acknowledged
        if position > start:
            oldest = self._open[start]
            if not oldest.resent:  # or it is not known which copy arrived (Karn)
                self._timer.measure(now - oldest.sent)
            covered = start
            while covered < position:
                segment = self._open.pop(covered)
                if segment.flying:
                    self._flying -= segment.end - covered
                covered = segment.end
            self._acknowledged, self._backoff = position, 1
            self.deadline = now + self._timer.timeout if self._open else NEVER
            if start < self._recovery <= position:  # a recovery ends
                self._grow(position - (start if self._fast else self._recovery))
                self._fast = False
            elif not self._fast:
                self._grow(position - start)
        for segment in held:
            if segment.start > position:
                self._note_held(segment)

    def _grow(self, acknowledged: int) -> None:
        """Apply rule 2, in whole packets."""
        size, window = self._size, self.window
        packets, self._odd_bytes = divmod(self._odd_bytes + acknowledged, size)
        if window < self._threshold:
            self.window = min(window + packets * size, self._threshold)
            packets -= (self.window - window) // size
        if packets:
            more, self._credit = divmod(self._credit + packets, self.window // size)
            self.window += more * size

    def _note_held(self, segment: Segment) -> None:
        """Apply rule 3."""
        segment.held = True
        self._ground(segment)
        latest = self._latest
        if not latest or segment.start > latest[-1]:
            latest.append(segment.start)
        position = max(self._judged, self._acknowledged)
        while len(latest) == _EVIDENCE and position < latest[0]:
            earlier = self._open[position]
            if not earlier.held:
                self._ground(earlier)
                self._lost.append(earlier)
            position = earlier.end
        self._judged = position
        if self._acknowledged >= self._recovery and self._judged > self._acknowledged:
            self.window = self._threshold = max(self.window // 2, 2 * self._size)
            self._recovery, self._fast, self._urgent = self._next, True, True

    def _ground(self, segment: Segment) -> None:
        """Stop counting a packet against the window."""
        if segment.flying:
            segment.flying = False
            self._flying -= segment.end - segment.start

    def time_out(self, patient: bool) -> None:
        """Apply rule 4, at the deadline. If `patient`, the timeout may grow beyond a minute."""
        if self._backoff == 1:
            self._threshold = max(self.window // 2, 2 * self._size)
        self.window, self._fast = self._size, False
        self._recovery = self._judged = self._next
        self._lost = deque(segment for segment in self._open.values() if not segment.held)
        for segment in self._lost:
            self._ground(segment)
        timeout = self._timer.timeout
        if patient or timeout * self._backoff < _LONGEST_TIMEOUT or self._backoff == 1:
            self._backoff *= 2
        wait = timeout * self._backoff
        self.deadline += wait if patient else min(wait, max(timeout, _LONGEST_TIMEOUT))

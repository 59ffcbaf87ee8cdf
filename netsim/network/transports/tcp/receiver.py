"""The receiving end, and its acknowledgements on their way back.

1. Every second packet is acknowledged at once. A lone one waits 40 ms, or for data that goes the other way.
2. A connection's first packet, one beyond a gap, one that fills a gap and a needless copy do not wait.
3. An acknowledgement can be lost like any packet. The next one then says all that it said.
4. It waits behind data that is queued on the way back, but holds nothing up itself.
"""

from collections import deque
from collections.abc import Callable, Iterator

from netsim.core.units import SECOND
from netsim.network.transports.tcp.sender import Segment

_DELAY = SECOND // 25

Ack = tuple[int, int, tuple[Segment, ...]]
"""When it reaches the sender, the position that it reports, and the packets newly held beyond a gap."""


class Receiver:
    """One direction's reassembly. It is given packets in their order of arrival, perhaps ahead of time.

    `back` says when an acknowledgement that leaves at some time reaches the sender, and `fates` whether
    each packet in that direction is lost.
    """

    __slots__ = ("_back", "_beyond", "_fates", "_latest", "_lone", "_untold", "acks", "position", "unheard")

    def __init__(self, back: Callable[[int], int], fates: Iterator[bool]) -> None:
        self._back, self._fates = back, fates
        self.position = 0
        """It has all of the stream before this."""
        self.acks: deque[Ack] = deque()
        """On their way, in order."""
        self.unheard = False
        """Whether its last acknowledgement is lost."""
        self._beyond: dict[int, int] = {}  # the starts and ends of what it holds beyond a gap
        self._untold: tuple[Segment, ...] = ()  # of those, the ones that the sender will not yet hear of
        self._latest = 0  # when the last packet arrives
        self._lone = False  # whether the last acknowledgement waits for a second packet

    def take(self, time: int, segment: Segment) -> None:
        """A packet arrives at `time`."""
        start, beyond = segment.start, self._beyond
        may_wait = start == self.position > 0 and not beyond
        if start == self.position:
            self.position = segment.end
            while self.position in beyond:
                self.position = beyond.pop(self.position)
        elif start > self.position:
            beyond[start] = segment.end
            self._untold += (segment,)
        if self._lone and time < self._latest + _DELAY:
            may_wait = False
            self._withdraw()
        else:
            self.unheard = next(self._fates)
        self._latest, self._lone = time, may_wait
        if not self.unheard:
            self._acknowledge(time + _DELAY if may_wait else time)

    def hurry(self, now: int) -> bool:
        """Data leaves this end now, and acknowledges all so far. Says whether that is news."""
        waiting = self._lone and now < self._latest + _DELAY
        if self._latest > now or not (waiting or self.unheard):
            return False
        self._withdraw()
        self._lone = self.unheard = False
        self._acknowledge(now)
        return True

    def _withdraw(self) -> None:
        """Take back the acknowledgement that was planned for a lone packet."""
        if not self.unheard:
            self.acks.pop()

    def _acknowledge(self, time: int) -> None:
        acks, time = self.acks, self._back(time)
        acks.append((acks[-1][0] if acks and acks[-1][0] > time else time, self.position, self._untold))
        self._untold = ()

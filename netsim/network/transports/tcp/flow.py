"""One direction of a connection: packets across the links, and acknowledgements back.

Nothing overtakes on a path, so a packet's arrival and its acknowledgement are worked out as it leaves.
A flow asks to be woken only when something depends on it: its window is full, a packet is missing, a
timeout may come, or a packet reaches the server's link, which takes all clients' in order of time.
Otherwise it reads its acknowledgements when the next message comes.
"""

from collections import deque
from collections.abc import Iterator, Sequence

from netsim.core.units import NEVER
from netsim.network.links import Queue
from netsim.network.transports.base import Ends, Path, Wakeup
from netsim.network.transports.tcp.receiver import Receiver
from netsim.network.transports.tcp.sender import Segment, Sender


class Flow:
    """Carries one sender's packets to its receiver. `links` and `fates` are the client's, as (down, up)."""

    __slots__ = (
        *("_ack_time", "_approaching", "_arrived", "_delay", "_ends", "_fates", "_header"),
        *("_links", "_message_ends", "_receiver", "_sender", "_shared", "_up", "_wake_at", "_wakeup"),
    )

    def __init__(
        self,
        up: bool,
        sender: Sender,
        path: Path,
        links: tuple[Queue | None, Queue | None],
        fates: Sequence[Iterator[bool]],
        ack_time: int,
        ends: Ends,
    ) -> None:
        self._up, self._sender, self._ends = up, sender, ends
        self._receiver = Receiver(self._back, fates[not up])
        self._links, self._shared, self._header = links, path.shared, path.header
        self._fates, self._ack_time = fates[up], ack_time
        self._delay = 0  # the latest message's
        self._arrived = 0  # when the latest packet is through the latency
        self._message_ends: deque[int] = deque()  # of those whose arrival is not yet known
        self._approaching: deque[tuple[int, Segment]] = deque()  # the server's downlink, and when
        self._wakeup: Wakeup | None = None
        self._wake_at = NEVER

    def send(self, size: int, now: int, delay: int, decays: bool) -> int:
        """Add a message to the stream. Returns the bytes of earlier ones that are sent again with it."""
        sender = self._sender
        self._catch_up(now)
        if decays:
            sender.decay(now)
        self._delay = delay
        sender.written += size
        self._message_ends.append(sender.written)
        return self._proceed(now)

    def hurry(self, now: int) -> None:
        """Data leaves the receiver now, and takes an acknowledgement along."""
        if self._receiver.hurry(now):
            self._plan()

    def close(self) -> None:
        """Do nothing more."""
        if self._wakeup:
            self._wakeup.cancel()

    def _woken(self, now: int) -> None:
        self._wakeup, self._wake_at = None, NEVER
        self._catch_up(now)
        if resent := self._proceed(now):
            self._ends.resent(self._up, resent)

    def _catch_up(self, now: int) -> None:
        """Let all happen that is due, in order."""
        sender, acks, approaching = self._sender, self._receiver.acks, self._approaching
        while approaching and approaching[0][0] <= now:
            time, segment = approaching.popleft()
            link = self._shared[True]
            assert link
            self._receive(link.cross(time, segment.end - segment.start + self._header), segment)
        while True:
            while acks and acks[0][0] <= now and acks[0][0] <= sender.deadline:
                sender.acknowledge(*acks.popleft())
            if sender.deadline > now:
                return
            # Where a real connection would give up on so slow a path, this one must not flood it.
            sender.time_out(patient=bool(acks or approaching))

    def _proceed(self, now: int) -> int:
        """Send what the window allows. Returns the bytes that are sent again."""
        resent, acks = 0, self._receiver.acks
        while True:
            again, new = self._sender.take(now)
            if again:
                resent += sum(segment.end - segment.start + self._header for segment in again)
                self._transmit(again, now)
            self._transmit(new, now)
            if not (acks and acks[0][0] <= now):
                break
            self._catch_up(now)  # on an ideal path, the answer is back in the same instant
        self._plan()
        return resent

    def _transmit(self, segments: list[Segment], now: int) -> None:
        up, header, delay, fates = self._up, self._header, self._delay, self._fates
        own, shared = self._links[up], self._shared[up]
        for segment in segments:
            time, size = now, segment.end - segment.start + header
            if shared and not up:
                time = shared.cross(time, size)
            if own:
                time = own.cross(time, size)
            if next(fates):
                continue
            if time + delay > self._arrived:
                self._arrived = time + delay
            if shared and up:
                self._approaching.append((self._arrived, segment))
            else:
                self._receive(self._arrived, segment)

    def _receive(self, time: int, segment: Segment) -> None:
        receiver, message_ends = self._receiver, self._message_ends
        receiver.take(time, segment)
        while message_ends and message_ends[0] <= receiver.position:
            message_ends.popleft()
            self._ends.arrives(self._up, time)

    def _back(self, time: int) -> int:
        """When an acknowledgement that leaves at `time` reaches the sender."""
        own, shared = self._links[not self._up], self._shared[not self._up]
        if shared and self._up and shared.free > time:
            time = shared.free
        if own and own.free > time:
            time = own.free
        time += self._delay
        if shared and not self._up and shared.free > time:
            time = shared.free
        return time + self._ack_time

    def _plan(self) -> None:
        """Ask to be woken for the next thing that cannot wait for another message."""
        sender, acks = self._sender, self._receiver.acks
        time = NEVER
        if self._approaching:
            time = self._approaching[0][0]
        may_time_out = self._receiver.unheard or (acks and acks[-1][0] > sender.deadline)
        if self._message_ends or sender.backlogged or may_time_out:
            time = min(time, sender.deadline, acks[0][0] if acks else NEVER)
        if time != self._wake_at:
            self.close()
            self._wake_at = time
            self._wakeup = self._ends.wake(time, self._woken) if time < NEVER else None

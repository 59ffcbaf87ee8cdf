"""A client in the world: its requests and their queue, its computing time, its outages and crashes."""

from collections import deque
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from netsim.contract.nodes import SERVER, Client, Message
from netsim.core.units import NEVER
from netsim.engine.clock import AVAILABILITY, REQUEST, Alarm
from netsim.engine.connection import Connection
from netsim.engine.host import Host
from netsim.engine.presence import Presence
from netsim.engine.setup import Cohort
from netsim.observer.decisions import Request
from netsim.observer.ledger import BrokenContract
from netsim.observer.traffic import Parcel
from netsim.problems.base import Draws

if TYPE_CHECKING:
    from netsim.engine.simulation import Run


class ClientHost(Host):
    __slots__ = (
        *(
            "_appeared",
            "_busy",
            "_computing",
            "_deferred",
            "_open",
            "_queue",
            "_rejoins",
            "_sleeps",
            "_waker",
            "_watcher",
        ),
        *("cohort", "connection", "crashes", "machine", "presence"),
    )

    def __init__(
        self, run: "Run", node: int, cohort: Cohort, presence: Presence, computing: Iterator[int] | None
    ) -> None:
        super().__init__(run, node)
        effect = cohort.availability.effect if cohort.availability else "disconnect"
        self.cohort, self.presence, self._computing = cohort, presence, computing
        self.crashes, self._sleeps = effect == "crash", effect != "disconnect"
        self.connection = Connection(self)
        self.machine: Client | None = None
        self._appeared = self._rejoins = self._open = False
        self._queue: deque[Request] | None = None
        self._deferred: list[Message] = []
        self._busy: Alarm | None = None
        self._waker: Alarm | None = None
        self._watcher: Alarm | None = None
        self._watch()

    # Outages

    def refresh(self) -> Presence:
        """Catch up with the timeline. Whatever touches the client does this first."""
        presence = self.presence
        if self._clock._now >= presence.changes:
            if presence.advance(self.now):
                self._appeared, self.connection.broken = False, True
                if self.crashes:
                    self._crash()
            self._watch()
        return presence

    def _watch(self) -> None:
        """Crashes and returns happen on time even when nothing else touches the client."""
        presence = self.presence
        if not self.crashes or self._watcher or presence.changes >= NEVER or self.run.given_up:
            return
        if self._clock.feeding or presence.away or not self.dormant:
            time = max(self.now, presence.changes)
            self._watcher = Alarm(self._clock, time, AVAILABILITY, self._changed, None, live=False)

    def _changed(self, _: None) -> None:
        self._watcher = None
        self.refresh()
        self._watch()
        if self._clock.feeding or (self.dormant and self.run.awaits(self.node)):
            self.rouse()

    @property
    def dormant(self) -> bool:
        """Whether it has crashed, and not yet started again."""
        return self._rejoins and self.machine is None

    def rouse(self) -> None:
        if self.dormant and not self.presence.away and not self.run.given_up:
            self.post(self._machine, None)

    def _crash(self) -> None:
        self.abandon("lost")
        for alarm in (self._busy, self._waker, *self._timers.values()):
            if alarm:
                alarm.cancel()
        self._timers.clear()
        self.machine = self._busy = self._waker = None
        self._rejoins = True
        self._note_waiting()

    def abandon(self, fate: str) -> None:
        """Leave the queue unserved, and give all held observations this fate."""
        settle = self.run.observer.ledger.settle
        messages, self._deferred = [*self.connection.abandon(), *self._deferred], []
        for message in messages:
            settle(message.carries, fate)
        if self.machine:
            settle(self.machine.held(), fate)
        while self._queue:
            self._unserved(self._queue.popleft())

    def _machine(self, _: None = None) -> Client:
        if self.machine is None:
            self.machine = self.run.deployment.client(self)
            self._appeared = self._rejoins
            self._watch()
            self.machine.start(self._rejoins)
            self._note_waiting()
        return self.machine

    # Messages and timers

    def send(self, message: Message, to: int = SERVER) -> None:
        if to != SERVER:
            raise BrokenContract("a client can send only to the server")
        message.stamp = self.now
        if self._busy:
            self._deferred.append(message)
        else:
            self.connection.send(message, True)

    def accept(self, message: Message) -> None:
        """Take a message that the server has just sent."""
        if self.refresh().away and self.crashes:
            self.run.observer.ledger.settle(message.carries, "lost")
            return
        self.connection.send(message, False)
        if self._rejoins:
            self.rouse()

    def deliver(self, parcel: Parcel) -> None:
        self.run.observer.traffic.ended(parcel, self.now)
        self.post(self._receive, parcel.message)

    def _receive(self, message: Message) -> None:
        (self.machine or self._machine()).receive(message, SERVER)
        self._note_waiting()
        if self._queue:
            self._drain()

    def _time_up(self, key: Hashable) -> None:
        self.refresh()
        if self.machine:
            self.machine.timer(key)
            self._note_waiting()
            self._drain()

    # Requests

    def offer(self, request: Request) -> None:
        presence = self.presence
        if self._clock._now >= presence.changes:
            self.refresh()
        if presence.away and self._sleeps:
            self._unserved(request)
            return
        machine = self.machine or self._machine()
        if not self._appeared:
            self._appeared = True
            machine.appeared()
            self._note_waiting()
        waits = machine.waiting and self.run.deployment.while_waiting != "continue"
        if not (waits or self._queue or self._busy):
            self._serve(machine, request)
        elif waits and self.run.deployment.while_waiting == "drop":
            self._unserved(request)
        else:
            number, arrived, parts, row, best = request
            # A copy, so that a long queue does not keep whole blocks of requests in memory.
            own = [None if part is None else part[row : row + 1].copy() for part in parts]
            if self._queue is None:
                self._queue = deque()
            self._queue.append((number, arrived, Draws(*own), 0, best))

    def _drain(self) -> None:
        mode, machine = self.run.deployment.while_waiting, self.machine
        while self._queue and machine and not self._busy and not self.run.finished:
            if machine.waiting and mode == "queue":
                return
            if self.presence.away and self._sleeps:
                if not self._waker and not self.presence.gone:
                    self._waker = Alarm(self._clock, self.presence.end, AVAILABILITY, self._wake, None)
                return
            number, arrived, parts, _, _ = request = self._queue.popleft()
            if machine.waiting and mode == "drop":
                self._unserved(request)
            else:
                draws = self.run.world.revise(parts, self.now)
                self._serve(machine, (number, arrived, draws, 0, draws.means.max()))

    def _wake(self, _: None) -> None:
        self._waker = None
        self.post(self._carry_on, None)

    def _computed(self, _: None) -> None:
        self._busy = None
        self.post(self._carry_on, None)

    def _carry_on(self, _: None) -> None:
        self.refresh()
        if not self._busy:
            deferred, self._deferred = self._deferred, []
            for message in deferred:
                self.connection.send(message, True)
            self._drain()

    def _unserved(self, request: Request) -> None:
        self.run.observer.decisions.unserved(request, self.node, self.now)

    def _note_waiting(self) -> None:
        waiting = bool(self.machine and self.machine.waiting)
        if waiting != self._open:
            self._open = waiting
            self.run.observer.exchanges.change(self.now, waiting)

    def _serve(self, machine: Client, request: Request) -> None:
        _, _, (contexts, means, rewards, sigmas), row, _ = request
        run, now, contexts = self.run, self._clock._now, contexts[row]
        choice = machine.choose(contexts)
        if choice is None:
            run.observer.decisions.idle(request, self.node, now)
            self._note_waiting()
            return
        arm, basis = choice
        if not 0 <= arm < len(contexts):
            raise BrokenContract(f"a client chose arm {arm}, of {len(contexts)}")
        if self._computing and (delay := next(self._computing)):
            self._busy = Alarm(self._clock, now + delay, REQUEST, self._computed, None)
        reward, log = rewards.item(row, arm), run.observer.decisions
        if run.world.corrupt:
            reward = run.world.corrupt(self.node, arm, means[row], reward)
        log.observations += 1
        weight = machine.learn(log.observations - 1, reward, None if sigmas is None else sigmas.item(row))
        log.served(request, self.node, now, arm, basis, weight)
        if machine.waiting != self._open:
            self._note_waiting()

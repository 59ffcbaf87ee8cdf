"""SimPy, counting whole nanoseconds, with a fixed order within an instant.

No other module touches SimPy. This one uses its private fields to skip the heap where the order would be
the same, and to clear cancelled alarms out of it.
"""

import heapq
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import simpy

from netsim.core.units import NEVER

# The order within an instant. SimPy's own events, such as the start of a process, have 0 and 1.
AVAILABILITY, REQUEST, DELIVERY, TIMER = range(2, 6)

Process = Generator[simpy.Event, Any, None]
"""The body of a process: it yields what it waits for."""

_FEW_CANCELLED = 4096


class Clock(simpy.Environment):
    """Simulated time, and whether the run goes on."""

    _now: int
    now: int = property(attrgetter("_now"))  # type: ignore[assignment]  # SimPy's own costs a Python call

    def __init__(self) -> None:
        super().__init__(0)
        self.live = 0
        """The scheduled events that keep the run alive."""
        self.feeding = True
        """Whether requests are still to come."""
        self.given_up = False
        """Whether clients' returns have brought no progress for so long that none is waited for."""
        self.packet_steps = 0
        """The events so far that only moved a transport's packets along."""
        self.error: BaseException | None = None
        self._cancelled = 0  # alarms, still in the heap

    def stop(self, error: BaseException | None = None) -> None:
        """End the run, whatever is still scheduled."""
        self.feeding, self.live, self.error = False, -NEVER, self.error or error

    def spawn(self, body: Process) -> None:
        """Start a process, whose body begins with `with clock.running():`."""
        self.live += 1
        self.process(body)

    @contextmanager
    def running(self) -> Iterator[None]:
        """An error in a process stops the run, and stays as it was raised."""
        self.live -= 1
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            self.stop(error)

    def until(self, time: int, priority: Any) -> simpy.Event:
        """What a process yields to wait for this time."""
        event = _Moment(self)
        self.schedule(event, priority, time - self._now)
        return event

    def skip_to(self, time: int) -> bool:
        """Move straight to this time, if the run goes on and nothing is due by then. Says whether it did."""
        if (self._queue and self._queue[0][0] <= time) or not self.feeding:
            return False
        self._now = time
        return True

    def start_spawned(self) -> None:
        """Let the processes spawned in this instant do their first jobs. Nothing else happens."""
        while self.peek() == self._now and self._queue[0][1] < AVAILABILITY:
            self.step()

    def _count_cancelled(self) -> None:
        """Once most of the heap is cancelled alarms, drop them."""
        self._cancelled += 1
        if self._cancelled > max(_FEW_CANCELLED, len(self._queue) // 2):
            self._queue[:] = [
                entry for entry in self._queue if not isinstance(entry[3], Alarm) or entry[3].pending
            ]
            heapq.heapify(self._queue)
            self._cancelled = 0


class _Moment(simpy.Event):
    """An event that succeeds, with no value, when its time comes."""

    _ok = True
    _value = None


class Alarm(_Moment):
    """Calls `act(argument)` at a time.

    Unless it is `live`, it keeps no run alive. While it is pending, it is a member of `group`.
    """

    env: Clock

    def __init__(
        self,
        clock: Clock,
        time: int,
        priority: Any,
        act: Callable[[Any], None],
        argument: Any = None,
        group: "set[Alarm] | None" = None,
        live: bool = True,
    ) -> None:
        if time >= NEVER:
            raise OverflowError(
                "simulated time has passed its limit: is a delay or a link's rate as you meant?"
            )
        super().__init__(clock)
        self.callbacks = [Alarm._ring]
        self._act, self._argument, self._group, self._live = act, argument, group, live
        self.pending = True
        if group is not None:
            group.add(self)
        clock.live += live
        clock.schedule(self, priority, time - clock._now)

    def cancel(self) -> None:
        """Do not make the call, if it is still to come."""
        if self.pending:
            self._retire()
            self.env._count_cancelled()

    def _ring(self) -> None:
        if self.pending:
            self._retire()
            self._act(self._argument)
        else:
            self.env._cancelled -= 1

    def _retire(self) -> None:
        self.pending = False
        self.env.live -= self._live
        if self._group is not None:
            self._group.remove(self)


class Inbox(simpy.Event):
    """A node's process: it does the jobs posted to it, in order, and sleeps on this event between them."""

    env: Clock

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._jobs: list[tuple[Callable[[Any], None], Any]] = []  # those that found it awake, which is rare
        self._asleep = False
        self._body = self._work()
        clock.spawn(self._body)

    def _work(self) -> Process:
        jobs = self._jobs
        with self.env.running():
            while True:
                if jobs:
                    for act, argument in jobs:  # a job may add to them
                        act(argument)
                    jobs.clear()
                argument = None  # a request refers to a whole block of contexts
                self._asleep = True
                act, argument = yield self
                self._asleep = False
                act(argument)

    def post(self, act: Callable[[Any], None], argument: Any) -> None:
        """Have the process call `act(argument)` in this instant, after the jobs that it has already."""
        if not self._asleep:
            self._jobs.append((act, argument))
            return
        try:
            # The wake-up would be the very next event, so it need not pass through the heap.
            self._body.send((act, argument))
        except StopIteration:  # the job has failed, and the clock holds its error
            return

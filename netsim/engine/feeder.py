"""The process that offers requests to clients."""

from collections.abc import Generator, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from netsim.engine.clock import REQUEST, Signal
from netsim.numerics.jit import kernel
from netsim.observer.observer import checkpoints
from netsim.problems.base import Draws

if TYPE_CHECKING:
    from netsim.engine.simulation import Run

_BLOCK_BYTES = 1 << 22  # of contexts: enough to spread a block's fixed cost, and still in the cache when used


@kernel
def _best_and_average(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    best, average = np.empty(len(means)), np.empty(len(means))
    for row in range(len(means)):
        top, total = means[row, 0], 0.0
        for arm in range(means.shape[1]):
            top, total = max(top, means[row, arm]), total + means[row, arm]
        best[row], average[row] = top, total / means.shape[1]
    return best, average


class Feeder:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self.offered = 0
        self.last_time = 0
        self._booked = 0
        self._first = 0
        self._block: tuple[
            np.ndarray, ...
        ] = ()  # the clients, best means and average means of the block in hand

    def _blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray, Draws]]:
        task, world = self._run.task, self._run.world
        most = max(1, _BLOCK_BYTES // (8 * task.arms * max(1, task.dimension)))
        for all_times, all_clients in self._run.arrivals():
            for first in range(0, len(all_times), most):
                times, clients = all_times[first : first + most], all_clients[first : first + most]
                yield (
                    times,
                    np.ascontiguousarray(clients, np.int64),
                    _checked(world.draw(times, clients), len(times), task),
                )

    def book(self) -> None:
        """Tell the observer of the requests offered since the last call."""
        if self.offered > self._booked:
            rows = slice(self._booked - self._first, self.offered - self._first)
            self._run.observer.decisions.offered(*(column[rows] for column in self._block))
            self._booked = self.offered

    def life(self) -> Generator[Signal, None, None]:
        run, clock = self._run, self._run.clock
        tick, hosts, events, marks = Signal(clock), run.hosts, clock._queue, checkpoints()
        mark, audited = next(marks), 0
        with clock.running():
            for times, clients, draws in self._blocks():
                best, average = _best_and_average(draws.means)
                self._first, self._block = self.offered, (times, clients, best, average)
                number = self.offered
                run.observer.decisions.next_block(number, draws.contexts)
                for row, time, client, top in zip(count(), times.tolist(), clients.tolist(), best.tolist()):
                    if (events and events[0][0] <= time) or not clock.feeding:
                        yield tick.at(time, REQUEST)
                    else:  # no event comes first, so this is all that scheduling and stepping would do
                        clock._now = time
                    host = hosts[client] or run.client(client)
                    self.offered, self.last_time = number + 1, time
                    host.post(host.offer, (number, time, draws, row, top))
                    number += 1
                    if number == mark:
                        yield tick.at(time, REQUEST)  # a process that this request has started goes first
                        self.book()
                        run.observer.checkpoint(time)
                        mark = next(marks)
                self.book()
                if number >= audited + 2048:
                    audited = number
                    run.observer.book()
                    run.observer.ledger.audit()
            clock.feeding = False


def _checked(draws: Draws, rows: int, task: Any) -> Draws:
    """Kernels trust these shapes, and a plugin may have made them."""
    contexts, means, rewards = (np.ascontiguousarray(part, float) for part in draws[:3])
    if (
        contexts.shape != (rows, task.arms, task.dimension)
        or not means.shape == rewards.shape == contexts.shape[:2]
    ):
        shapes = ", ".join(str(part.shape) for part in (contexts, means, rewards))
        raise ValueError(f"the problem drew the shapes {shapes} for {rows} requests of {task.arms} arms")
    return Draws(contexts, means, rewards, draws.sigmas)

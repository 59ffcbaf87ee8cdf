"""One run, from its first request until nothing can make progress."""

import bisect
import gc
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from netsim.contract.nodes import Wait
from netsim.core.units import NEVER, SECOND, format_seconds
from netsim.engine.client import ClientHost
from netsim.engine.clock import AVAILABILITY, REQUEST, Alarm, Clock
from netsim.engine.feeder import Feeder
from netsim.engine.host import ServerHost
from netsim.engine.presence import ALWAYS, Presence
from netsim.engine.setup import Setup
from netsim.network.gateway import Gateway
from netsim.network.transports.base import Route
from netsim.observer.observer import Observer
from netsim.observer.records import Sink
from netsim.observer.traffic import UNDELIVERED
from netsim.workload.arrivals import Block
from netsim.workload.availability import Timeline, merged


def simulate(setup: Setup, sink: Sink) -> dict[str, Any]:
    """Play one run. Its tables go to `sink`, and its row of `runs` is returned."""
    # A run makes almost no cyclic garbage, and searching many clients for some would take much of its time.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 20, 20)
    try:
        return Run(setup, sink).play()
    finally:
        gc.set_threshold(*thresholds)
        gc.collect(2 if setup.cast.clients > 500 else 1)  # the run itself is one cycle


class Run:
    def __init__(self, setup: Setup, sink: Sink) -> None:
        self._setup, self._sink = setup, sink
        cast, stream = setup.cast, setup.stream
        self.clock = Clock()
        self.world = setup.problem.world(cast, stream / "problem")
        self.task = self.world.task
        self.deployment = setup.protocol.deploy(self.task, stream / "protocol")
        self.observer = Observer(self.task, self.deployment, sink, setup.record, setup.warmup)
        self.gateway = Gateway(setup.network.server, stream / "server", cast)
        self.answer: Any = None
        self.finished = False
        """Whether the protocol has ended the run."""
        self.given_up = False
        """Whether returns have brought no progress for so long that none is waited for."""
        self._returns: list[tuple[int, int]] = []  # times and clients, the latest first
        self._starts = [cohort.members.start for cohort in setup.cohorts]
        self._casts = [replace(cast, members=cohort.members) for cohort in setup.cohorts]
        self._timelines = list(self._cohort_timelines())
        self._distances: list[int] | None = None
        if setup.network.topology:
            self._distances, tables = setup.network.topology.place(cast, stream / "topology")
            for name, columns in tables.items() if stream.replicate == 0 else ():
                sink(name, columns)
        self.hosts: list[ClientHost | None] = [None] * cast.clients
        self.server = ServerHost(self)
        self._feeder = Feeder(self)

    def arrivals(self) -> Iterator[Block]:
        setup = self._setup
        yield from setup.arrivals.blocks(setup.cast, setup.stream / "arrivals", setup.weights)

    def _cohort_timelines(self) -> Iterator[Timeline | None]:
        setup, stream = self._setup, self._setup.stream / "availability"
        shared = setup.availability
        timeline = shared.timeline(setup.cast, stream, self.arrivals()) if shared else None
        for cohort, cast in zip(setup.cohorts, self._casts, strict=True):
            own = cohort.availability
            yield own.timeline(cast, stream, self.arrivals()) if own and own is not shared else timeline

    def _cohort(self, client: int) -> int:
        return bisect.bisect_right(self._starts, client) - 1

    def client(self, client: int) -> ClientHost:
        """The client's host, which is made when it is first needed."""
        host = self.hosts[client]
        if host is None:
            index = self._cohort(client)
            cohort, timeline = self._setup.cohorts[index], self._timelines[index]
            stream, cast = self._setup.stream / "compute" / client, self._casts[index]
            computing = cohort.compute.delays(stream, client, cast) if cohort.compute else None
            presence = Presence(timeline(client)) if timeline else ALWAYS
            host = self.hosts[client] = ClientHost(self, client, cohort, presence, computing)
        return host

    def route(self, host: ClientHost) -> Route:
        client = host.node
        distance = self._distances[client] if self._distances else 0
        stream, cast = self._setup.stream / "network" / client, self._casts[self._cohort(client)]
        return self.gateway.route(host.cohort.access, distance, stream, client, cast, host.connection)

    def play(self) -> dict[str, Any]:
        clock, step = self.clock, self.clock.step
        if self._setup.warmup is not None:
            Alarm(clock, self._setup.warmup, AVAILABILITY, self.observer.warmed_up, None, live=False)
        for cohort in self._setup.cohorts:
            if cohort.availability and cohort.availability.effect == "crash":
                for client in cohort.members:
                    self.client(client)  # each return costs a fetch, whether or not a request follows
        self.server.start()
        clock.spawn(self._feeder.life())
        while clock.feeding:
            step()
        self._drain()
        if clock.error:
            raise clock.error
        return self._close()

    def _drain(self) -> None:
        """After the last request: go on while anything can make progress."""
        clock, observer = self.clock, self.observer
        patience = left = 20_000 + 200 * self.task.clients + 4 * observer.traffic.count
        progress = None
        while clock.live > 0 or (clock.live == 0 and self._summon()):
            clock.step()
            left -= 1
            if progress != (progress := observer.decisions.observations + observer.ledger.settled):
                left = patience
            elif not left:
                # Clients that never stay long enough, or endless timers, must not hang the run.
                if self.given_up:
                    return
                self.given_up, left = True, patience

    def _needs(self) -> list[Wait]:
        return [wait for wait in self.server.machine.waits_for() if not wait.needs_requests]

    def awaits(self, client: int) -> bool:
        """After the last request, a crashed client starts again only if this is so."""
        return any(client in wait.clients for wait in self._needs())

    def _summon(self) -> bool:
        """Wait for the next return of a crashed client that the server needs; False if none will come."""
        returns, clock = self._returns, self.clock
        while returns and (returns[-1][0] <= clock.now or not self.awaits(returns[-1][1])):
            returns.pop()
        if not returns and not self.given_up:
            for client in sorted({client for wait in self._needs() for client in wait.clients}):
                host = self.client(client)
                presence = host.refresh()
                host.rouse()
                if host.dormant and presence.away and not presence.gone:
                    returns.append((presence.end, client))
            returns.sort(reverse=True)
        if returns and not (clock.live or self.given_up):
            Alarm(clock, returns.pop()[0], REQUEST, lambda _: None, None)
        return clock.live > 0

    def _stall(self, wait: Wait) -> str | None:
        gone = [host for host in map(self.client, sorted(wait.clients)) if host.refresh().gone]
        if gone:
            first, others = gone[0], len(gone) - 1
            more = f", and {others:,} more" if others else ""
            since = format_seconds(first.presence.start / SECOND)
            return f"{wait.what} waits for {self._name(first.node)}, gone since {since}{more}"
        if wait.needs_requests or not wait.clients:
            return None
        why = "never stays long enough to answer" if self.given_up else "does not answer"
        return f"{wait.what} waits for {self._name(min(wait.clients))}, which {why}"

    def _name(self, client: int) -> str:
        names = self._setup.cast.names or ()
        return f"client {client}" + (f" ({names[client]})" if client < len(names) else "")

    def _close(self) -> dict[str, Any]:
        server, observer, now = self.server, self.observer, int(self.clock.now)
        while self.clock.peek() == now and self.clock._queue[0][1] < AVAILABILITY:
            self.clock.step()  # a process that was started in the instant of the answer does its first job
        reasons = [] if self.finished else [*filter(None, map(self._stall, server.machine.waits_for()))]
        own = {**server.machine.end(), **self.world.columns(self.answer)}
        for host in filter(None, self.hosts):
            host.abandon("pending")
        for parcel in server.admitting.values():
            observer.ledger.settle(parcel.message.carries, "pending")
            observer.traffic.ended(parcel, UNDELIVERED)
        observer.ledger.settle(server.machine.held(), "pending")
        self._feeder.book()
        if "messages" in self._setup.record:
            self._write_outages(now)
        row = {"status": "stalled" if reasons else "ok", "reason": "; ".join(reasons) or None}
        row |= observer.close(now, self._feeder.last_time, self._who())
        return row | {name: value for name, value in own.items() if name not in row}

    def _who(self) -> dict[str, Any]:
        cast = self._setup.cast
        return {
            "client": list(range(cast.clients)),
            "name": [*(cast.names or ()), *[None] * cast.clients][: cast.clients],
            "group": [cohort.name for cohort in self._setup.cohorts for _ in cohort.members],
        }

    def _write_outages(self, now: int) -> None:
        rows = [
            (client, start / SECOND, end / SECOND if end < NEVER else math.nan, cohort.availability.effect)
            for cohort, timeline in zip(self._setup.cohorts, self._timelines, strict=True)
            if timeline and cohort.availability
            for client in cohort.members
            for start, end in itertools.takewhile(lambda outage: outage[0] <= now, merged(timeline(client)))
        ]
        if rows:
            self._sink(
                "outages",
                dict(zip(("client", "from_s", "to_s", "effect"), zip(*rows, strict=True), strict=True)),
            )

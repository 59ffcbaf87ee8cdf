"""What the protocols that keep ridge statistics share: settings, a client's memory, the server's store.

A protocol joins a `Learner`, which picks arms, to a way of sharing data: `uploads`, `rounds` or `solo`.
For each layer a client holds a `snapshot` from the server and `fresh` data of its own.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, PlainValidator

from netsim.contract.nodes import Client, Port, Task, WhileWaiting
from netsim.core.errors import InputError
from netsim.core.units import parse_duration
from netsim.numerics.jit import bound
from netsim.protocols.base import Protocol
from netsim.protocols.linear.codecs.plain import AnyCodec, Codec, Float64
from netsim.protocols.linear.statistics import Batch, Fit, Snapshot, Space, Summary

_RESOLVE_EVERY = 4096  # rank-one updates, so that their rounding never builds up
_NOTHING = np.empty(0)


class Learner(NamedTuple):
    """A rule for choosing arms from each layer's fit."""

    layers: int
    select: Callable[[np.ndarray, np.ndarray, int, np.ndarray], tuple[int, int, float]]
    """A kernel, from the contexts, the address of each layer's fit, the number of observations held and
    `constants`, to the arm, the deciding layer and the arm's leverage xᵀA⁻¹x there. On reaching a layer
    whose address is 0 it returns the arm -1 and that layer, and is called again once that is solved."""
    constants: np.ndarray
    weigh: Callable[[float, float | None], float] | None = None
    """From the leverage and the revealed noise to the observation's weight, if that is not 1."""


class Kit(NamedTuple):
    """What all the nodes of one run share."""

    learner: Learner
    space: Space
    codec: Codec


def _half_life(value: object) -> float:
    if value == math.inf or value == "inf":
        return math.inf
    if not parse_duration(value):
        raise InputError("must be longer than zero")
    return parse_duration(value)


class Ridge(Protocol):
    """The settings of a protocol that keeps ridge statistics."""

    half_life: Annotated[float, PlainValidator(_half_life)] | None = None

    @abstractmethod
    def learner(self, task: Task) -> Learner: ...

    def suits(self, task: Task) -> Iterable[str]:
        if not task.dimension:
            raise InputError("needs contexts, and this problem's arms have none", "type")
        return ()

    def kit(self, task: Task) -> Kit:
        codec = self.codec if isinstance(self, Federated) else Float64()
        learner = self.learner(task)
        learner = learner._replace(
            select=bound(learner.select, np.empty((2, 2)), np.empty(1, np.int64), 0, learner.constants)
        )
        fits = learner.layers * min(task.clients, task.requests) if isinstance(self, Federated) else 0
        return Kit(learner, Space(task.dimension, self.half_life, fits), codec)


class Federated(Ridge):
    """The settings of one that sends them."""

    while_waiting: WhileWaiting = "continue"
    on_join: Literal["blank", "fetch"] = "blank"
    codec: AnyCodec = Field(default_factory=lambda: Float64(type="float64"))


class Store:
    """The server's statistics, and their latest snapshots."""

    def __init__(self, port: Port, kit: Kit) -> None:
        self._port, self._kit = port, kit
        self.totals: list[Summary] = [kit.space.empty] * kit.learner.layers
        self.snapshots: list[Snapshot] = [kit.space.empty] * kit.learner.layers

    def merge(self, layer: int, summaries: Iterable[Summary]) -> None:
        """One update of the layer."""
        total = self.totals[layer] = self._kit.space.total((self.totals[layer], *summaries), self._port.now)
        self.snapshots[layer] = Snapshot(self._kit.codec.summary(total), self._port.updated(layer))


class LazyClient(Client):
    """A client that decides on its snapshots alone. Subclasses add `observed`, and the messages."""

    def __init__(self, port: Port, kit: Kit) -> None:
        self.port, self.kit = port, kit
        layers, self._select, self._constants, self._weigh = kit.learner
        self._space, self._fades = kit.space, kit.space.fades
        self._features, self._layer, self._leverage = _NOTHING, 0, 0.0  # of the arm just chosen
        self.snapshots: list[Snapshot] = [kit.space.empty] * layers
        self.fresh: dict[int, Batch] = {}
        self.known = 0
        """The observations that it decides on."""
        self._stamps = [0] * layers
        self.notable_gain = -math.inf
        """While the bound on a layer's gain is below this, `observed` is not called."""
        self._blank, self._eager = True, isinstance(self, EagerClient)
        self._fits: list[Any] = [None] * layers  # they keep the addresses valid
        self._addresses = np.zeros(layers, np.int64)

    def choose(self, contexts: np.ndarray) -> tuple[int, Any]:
        if self._fades:
            self._addresses.fill(0)
        arm, layer, self._leverage = self._select(contexts, self._addresses, self.known, self._constants)
        while arm < 0:
            self._use(layer, self._solve(layer))
            arm, layer, self._leverage = self._select(contexts, self._addresses, self.known, self._constants)
        self._features, self._layer = contexts[arm], layer
        version, logdet = self.snapshots[layer].version, self._fits[layer].logdet
        # The fields of a `Basis`: making one would add a fortieth to a run's time.
        return arm, (layer, self._stamps[layer], version, self.known, logdet, self._blank)

    def learn(self, observation: int, reward: float, sigma: float | None) -> float:
        layer = self._layer
        weight = self._weigh(self._leverage, sigma) if self._weigh else 1.0
        batch = self.fresh.get(layer)
        if batch is None:
            batch = self.fresh[layer] = Batch(self.kit.space)
        batch.add(observation, self._features, reward, weight, self.port.now if self._fades else 0)
        if self._eager:
            self._absorb(layer, batch, reward, weight)
        else:
            # Against the snapshot alone a leverage is at its highest, so this bounds the gain from above.
            leverage = weight * self._leverage
            batch.gain += leverage
            batch.trace += leverage
        self._features = _NOTHING  # the view would keep a whole block of contexts in memory
        if batch.gain >= self.notable_gain:
            self.observed(layer)
        if self._space.crowded:
            self._let_go()
        return weight

    def observed(self, layer: int) -> None:
        """An observation has joined the layer's fresh data."""

    def held(self) -> Iterable[int]:
        return [observation for batch in self.fresh.values() for observation in batch.ids]

    def install(self, layer: int, snapshot: Snapshot, stamp: int) -> None:
        self._stamps[layer], self._blank = stamp, False
        if snapshot is not self.snapshots[layer]:
            self.known += snapshot.count - self.snapshots[layer].count
            self.snapshots[layer] = snapshot
            if layer in self.fresh:
                self.fresh[layer].trace = 0
            self._use(layer, self._ready(layer))

    def install_all(self, snapshots: Sequence[Snapshot], stamp: int) -> None:
        self._stamps, self._blank = [stamp] * len(snapshots), False
        for layer, held in enumerate(self.snapshots):
            if snapshots[layer] is not held:
                self.install(layer, snapshots[layer], stamp)

    def gain(self, layer: int) -> float:
        """log det(snapshot + the client's own data) - log det(snapshot)."""
        batch = self.fresh.get(layer)
        if batch is None:
            return 0.0
        both = self._space.logdet(self.snapshots[layer], self.port.now, batch)
        batch.gain = both - self._snapshot_logdet(layer)
        return batch.gain

    def _snapshot_logdet(self, layer: int) -> float:
        snapshot = self.snapshots[layer]
        if self._fades:
            return self.kit.space.logdet(snapshot, self.port.now)
        return (snapshot.fit or self.kit.space.shared_fit(snapshot, 0)).logdet

    def _absorb(self, layer: int, batch: Batch, reward: float, weight: float) -> None:
        raise NotImplementedError

    def _solve(self, layer: int) -> Fit:
        return self.kit.space.shared_fit(self.snapshots[layer], self.port.now)

    def _ready(self, layer: int) -> Fit | None:
        """The fit to use after a new snapshot, if it needs no solving."""
        return None if self._space.crowded else self.snapshots[layer].fit

    def _let_go(self) -> None:
        for layer, fit in enumerate(self._fits):
            if fit and fit.shared:
                self._use(layer, None)

    def _use(self, layer: int, fit: Fit | None) -> None:
        self._fits[layer] = fit
        self._addresses[layer] = fit.address if fit else 0


class EagerClient(LazyClient):
    """A client that decides on all it holds: snapshot, `sent` data that no snapshot has yet, and fresh."""

    def __init__(self, port: Port, kit: Kit) -> None:
        super().__init__(port, kit)
        self.sent: dict[int, list[tuple[int, Batch]]] = {}
        """For each layer, its uploads with their rising numbers."""

    def hand_over(self, layer: int, number: int) -> Batch:
        """Move the layer's fresh data, which may be empty, to `sent` as upload `number`."""
        batch = self.fresh.pop(layer, None)
        if batch is None:
            return Batch(self.kit.space)
        self.sent.setdefault(layer, []).append((number, batch))
        return batch

    def settle(self, layer: int, through: int) -> None:
        """Forget the uploads up to the number `through`: the server has merged or discarded them."""
        sent = self.sent.get(layer)
        while sent and sent[0][0] <= through:
            self.known -= sent.pop(0)[1].count
            self._use(layer, None)

    def gain(self, layer: int) -> float:
        if self._fits[layer] is None or self._fades:
            self._use(layer, self._solve(layer))
        return self._fits[layer].logdet - self._snapshot_logdet(layer)

    def _absorb(self, layer: int, batch: Batch, reward: float, weight: float) -> None:
        self.known += 1
        fit = self._fits[layer]
        if self._fades or not batch.count % _RESOLVE_EVERY:
            self._use(layer, None)
            return
        if fit.shared:
            fit = fit.copy()
            self._use(layer, fit)
        fit.logdet += self._space.update(fit.matrix, self._features, reward, weight)

    def _ready(self, layer: int) -> None:
        return None

    def _solve(self, layer: int) -> Fit:
        space, now = self.kit.space, self.port.now
        own = [batch.summary(now) for _, batch in self.sent.get(layer, ())]
        if layer in self.fresh:
            own.append(self.fresh[layer].summary(now))
        if not own:
            return super()._solve(layer)
        return space.solve(space.total((self.snapshots[layer], *own), now), now)

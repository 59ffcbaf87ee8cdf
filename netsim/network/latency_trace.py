"""Latency replayed from measurements."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from netsim.core.settings import Cast, Files, Text, TimeUnit
from netsim.core.streams import Stream
from netsim.core.units import SECOND, format_seconds
from netsim.numerics.delays import Latency
from netsim.traces.latencies import Latencies, Reading, read_latencies


class _Samples:
    """The measured series, shared by all clients, and what draws from them need."""

    def __init__(self, read: Latencies) -> None:
        self.series, self.note = read.series, read.note
        self._exact = dict(zip(read.names, read.series, strict=True))
        self._folded = {name.casefold(): series for name, series in self._exact.items()}
        self.seconds = np.concatenate(read.series) / SECOND
        self.cumulative = self.seconds.cumsum()

    def of(self, client: int, cast: Cast) -> np.ndarray | None:
        """The series that has this client's name, if need be in another letter case."""
        if not cast.names or client >= len(cast.names):
            return None
        return self._exact.get(cast.names[client], self._folded.get(cast.names[client].casefold()))


class LatencyTrace(Latency):
    """The delays in a `file`, one a message, in order and in a loop.

    A client replays the series that has its name, or else the one dealt to it in turn.
    """

    file: Annotated[
        Files, Field(description="a table of delays or the output of ping, or a pattern of files")
    ]
    unit: TimeUnit | None = None
    round_trip: bool | None = None
    column: Text | None = None
    client: Text | None = None
    """The column that says whose each row is."""
    server: Text | None = None
    """The server's row, in a matrix."""
    header: bool | None = None
    missing: Literal["refuse", "skip"] = "refuse"
    start: Literal["random", "first"] = "random"

    @model_validator(mode="after")
    def _suits_a_matrix(self) -> Self:
        if self.server is not None:
            self.refuse(["column", "client", *["start"] * (len(self.file) == 1)], "on a matrix")
        return self

    @cached_property
    def _samples(self) -> _Samples:
        # Kept on the model: a run asks once for each client, and a pattern may match thousands of files.
        skip = self.missing == "skip"
        how = Reading(self.unit, self.round_trip, self.column, self.client, self.server, self.header, skip)
        return _Samples(read_latencies(self.file, how))

    def check(self, cast: Cast) -> Iterable[str]:
        samples = self._samples
        least, median, most = map(format_seconds, np.quantile(samples.seconds, [0, 0.5, 1]))
        yield samples.note
        yield f"{len(samples.seconds):,} delays: median {median}, from {least} to {most}"
        if len(samples.series) > 1:
            named = sum(samples.of(client, cast) is not None for client in cast.members)
            dealt = len(cast.members) - named
            ways = [f"{named:,} clients matched by name"] * bool(named) + [
                f"dealt in turn to {dealt:,} clients"
            ] * bool(dealt)
            yield f"{len(samples.series):,} series: {', '.join(ways)}"

    def delays(self, stream: Stream, client: int, cast: Cast) -> Iterator[int]:
        series = self._samples.of(client, cast)
        if series is None:
            hands = self._samples.series
            series = hands[(client - cast.members.start) % len(hands)]
        return _loop(series, int(stream.rng().integers(len(series))) if self.start == "random" else 0)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.choice(self._samples.seconds, count)

    def expected(self) -> float:
        return float(self._samples.cumulative[-1]) / len(self._samples.seconds)

    def length_biased(self, rng: np.random.Generator) -> float:
        cumulative = self._samples.cumulative
        return float(self._samples.seconds[cumulative.searchsorted(rng.random() * cumulative[-1])])


def _loop(series: np.ndarray, position: int) -> Iterator[int]:
    while True:
        yield series.item(position)
        position = (position + 1) % len(series)

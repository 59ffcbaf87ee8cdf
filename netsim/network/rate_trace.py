"""A link whose capacity is replayed from measurements."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from netsim.core.errors import InputError
from netsim.core.settings import Cast, File, Text, TimeUnit
from netsim.core.streams import Stream
from netsim.core.units import SECOND, format_seconds, parse_data_rate
from netsim.network.links import Link, Serialiser
from netsim.traces.rates import Capacity, read_capacity
from netsim.traces.tabular.dates import Order


def _rate_unit(name: object) -> float:
    try:
        return parse_data_rate(f"1 {name}")
    except InputError:
        raise InputError(f"expected a unit such as Mbit/s, kbit/s or MB/s, not {name!r}") from None


class RateTrace(Link):
    """The capacity in a `file`, in a loop: a Mahimahi trace, or a table of `time` and `rate`."""

    file: Annotated[File, Field(description="a Mahimahi trace, or a table of time and rate")]
    time: Text | None = None
    rate: Text | None = None
    unit: TimeUnit | None = None
    rate_unit: Annotated[float, PlainValidator(_rate_unit)] | None = None
    dates: Order | None = None
    start: Literal["random", "first"] = "random"

    def _capacity(self) -> Capacity:
        return read_capacity(self.file, self.time, self.rate, self.unit, self.rate_unit, self.dates)

    def check(self, cast: Cast) -> Iterable[str]:
        capacity = self._capacity()
        seconds = capacity.period / SECOND
        mean = capacity.volume * 8 / seconds / 1e6
        return [capacity.note, f"{mean:.3g} Mbit/s on average, in a loop of {format_seconds(seconds)}"]

    def mean_rate(self) -> float:
        capacity = self._capacity()
        return capacity.volume * SECOND / capacity.period

    def serialiser(self, stream: Stream) -> Serialiser:
        capacity = self._capacity()
        offset = int(stream.rng().integers(capacity.period)) if self.start == "random" else 0
        used = 0.0  # the capacity spent or let pass, so that messages can share a packet but not its bytes

        def serialise(start: int, size: int) -> int:
            nonlocal used
            if not size:
                return start
            used = max(used, capacity.bytes_before(start + offset)) + size
            return max(start, capacity.time_of(used) - offset)

        return serialise

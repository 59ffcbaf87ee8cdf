"""Messages are read back from their bytes, and under `wire: bytes` nodes share nothing else."""

from typing import NamedTuple

import numpy as np
import pytest
from support import play

from netsim.contract import wire
from netsim.contract.messages import Message, Unreadable, read_back
from netsim.contract.nodes import Client, Deployment, Server
from netsim.core import registry
from netsim.protocols.base import Protocol


class Pair(NamedTuple):
    count: int
    mean: float


class Report(NamedTuple):
    pairs: list[Pair]
    best: Pair | None
    labels: tuple[str, ...]
    both: tuple[bool, Pair]


def test_a_record_has_a_tuples_bytes_and_comes_back_as_itself():
    body = Report([Pair(1, 0.5), Pair(np.int64(2), 3)], None, ("a", "b"), (True, Pair(0, 0.0)))
    plain = ((1, 0.5), (2, 3)), None, ("a", "b"), (True, (0, 0.0))
    assert wire.encode("report", body) == wire.encode("report", plain)
    assert repr(read_back(Message("report", plain), {"report": Report}).body) == repr(
        body._replace(pairs=[Pair(1, 0.5), Pair(2, 3)])
    )


def test_what_the_observer_needs_travels_beside_the_bytes_uncounted():
    sent = Message("k", np.arange(3.0), carries=[4], exchange=True, topic=2, replaces=("k",), beside=7)
    sent.stamp = 9
    got = read_back(sent, {})
    assert all(getattr(got, name) == getattr(sent, name) for name in Message.__slots__ if name != "body")
    assert got.size == len(wire.encode("k", sent.body))
    assert got.body.tolist() == [0, 1, 2] and not np.shares_memory(got.body, sent.body)
    assert got.body.flags.aligned and got.body.flags.writeable


@pytest.mark.parametrize(
    ("body", "forms", "cause"),
    [
        ([(1, Pair(1, 0.5))], {}, "'k' holds a Pair.*Deployment.messages"),
        ((1, 2, 3), {"k": Pair}, "'k' cannot be read back.*expected 2 values, and found 3"),
        ((0.5, 1), {"k": Pair}, "expected int, and found float"),
        (1, {"k": None}, "expected NoneType, and found int"),
        (1, {"k": int | str}, r"only `X \| None` can be read"),
        (2**63, {}, "does not fit in 64 bits"),
        (np.array([{}]), {}, "must hold numbers or truth values, not object"),
    ],
)
def test_what_cannot_be_read_back_is_named(body, forms, cause):
    with pytest.raises(Unreadable, match=cause):
        read_back(Message("k", body), forms)


class Cheat(Client):
    """Sends an array, and changes it afterwards."""

    def choose(self, contexts):
        return 0, None

    def learn(self, observation, reward, sigma):
        body = np.zeros(1)
        self.port.send(Message("number", body, carries=[observation]))
        body += 1
        return 1.0


class Total(Server):
    total = 0

    def receive(self, message, sender):
        self.port.merged(message.carries)
        self.total += message.body[0]

    def end(self):
        return {"total": self.total}


class Cheating(Protocol):
    def deploy(self, task, stream):
        return Deployment(Total, Cheat)


@pytest.mark.parametrize(("how", "total"), [(None, 300), ("reference", 300), ("bytes", 0)])
def test_only_bytes_keep_a_sender_from_reaching_into_the_receiver(how, total):
    with registry.scope():
        registry.register("protocol", "cheating")(Cheating)
        assert play("cheating", wire=how)["total"] == total

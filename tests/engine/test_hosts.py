"""A client's host keeps its rules on a transport that is only a script: no clock, no network."""

import itertools

import numpy as np
import pytest

from netsim.contract.messages import Message
from netsim.contract.nodes import Client, Deployment, Server, Task
from netsim.engine.client import ClientHost
from netsim.observer.observer import Observer
from netsim.observer.probe import RunProbe
from netsim.problems.base import Draws, World

DRAWS = Draws(np.ones((3, 1, 1)), np.ones((3, 1)), np.ones((3, 1)))


class Flat(World):
    def draw(self, times, clients):
        return DRAWS


class Asker(Client):
    """Uploads each observation, and waits for the answer."""

    def start(self, rejoined):
        if rejoined:
            self.port.send(Message("fetch"))

    def choose(self, contexts):
        return 0, None

    def learn(self, observation, reward, sigma):
        self.waiting = True
        self.port.send(Message("upload", carries=[observation], exchange=True))
        return 1.0

    def receive(self, message, sender):
        self.waiting = False


class Script:
    """A transport that only notes what is asked of it."""

    node, now, asleep = 0, 0, False

    def __init__(self, while_waiting, computing=None):
        self.asked, self.sent = [], []
        world, deployment = Flat(Task(1, 3, 1, 1)), Deployment(Server, Asker, while_waiting=while_waiting)
        self.observer = Observer(world.task, deployment, lambda *table: None, (), None)
        self.observer.decisions.next_block(0, np.zeros(3, np.int64), np.zeros(3, np.int64), DRAWS)
        probe = RunProbe(self.observer, lambda: self.now, stop=None)
        self.host = ClientHost(self, probe, None, deployment, world, computing)
        for number in range(3):
            self.host.offer((number, 0, DRAWS, number, 1.0))

    def send(self, message):
        self.asked.append(message.kind)
        self.sent.append(message)

    def compute(self, duration):
        self.asked.append(f"compute {duration}")

    def call_when_awake(self):
        self.asked.append("wake me")

    def starting(self):
        pass

    def totals(self, *names):
        self.host.abandon(self.sent, "pending")
        self.observer.decisions.offered(3)
        run = self.observer.close(self.now, 0, {})
        return [run[name] for name in names]


@pytest.mark.parametrize(("rule", "at_once", "served"), [("continue", 3, 3), ("queue", 1, 2), ("drop", 1, 1)])
def test_requests_while_waiting(rule, at_once, served):
    script = Script(rule)
    assert script.asked == ["upload"] * at_once
    script.host.receive(Message("state"))
    assert script.totals("served", "unserved", "peak_open_exchanges") == [served, 3 - served, 1]


def test_computing_holds_back_messages_and_requests():
    script = Script("continue", itertools.repeat(5))
    assert script.asked == ["compute 5"]
    script.now = 5
    script.host.computed()
    assert script.asked == ["compute 5", "upload", "compute 5"]


def test_a_sleeping_client_keeps_its_queue():
    script = Script("queue")
    script.asleep = True
    script.host.receive(Message("state"))
    script.asleep = False
    script.host.serve_queue()
    assert script.asked == ["upload", "wake me", "upload"]


def test_a_crash_loses_the_queue_and_the_next_start_is_a_return():
    script = Script("queue")
    script.host.crash([script.sent.pop()])
    assert script.host.down
    script.host.start()
    assert (script.asked, script.host.down) == (["upload", "fetch"], False)
    assert script.totals("unserved", "observations_lost") == [2, 1]

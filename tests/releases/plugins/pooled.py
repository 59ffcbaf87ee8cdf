# pooled.py
import numpy as np

from netsim.plugin import Client, Count, Deployment, Message, Protocol, Server, register


@register("protocol", "pooled-ucb")
class PooledUCB(Protocol):
    """UCB1 on each arm's pulls and summed rewards, which clients pool after every `batch` requests."""

    batch: Count = 10

    def deploy(self, task, stream):
        return Deployment(
            lambda port: Pool(port, task.arms), lambda port: Player(port, task.arms, self.batch)
        )


class Pool(Server):
    def __init__(self, port, arms):
        super().__init__(port)
        self.totals = np.zeros((2, arms))

    def receive(self, message, sender):
        if message.kind == "upload":
            self.totals = self.totals + message.body  # a new array: the old one may be in flight
            self.port.merged(message.carries)
        self.port.send(Message("totals", self.totals), to=sender)


class Player(Client):
    def __init__(self, port, arms, batch):
        super().__init__(port)
        self.batch, self.ids = batch, []
        self.pooled, self.fresh = np.zeros((2, arms)), np.zeros((2, arms))

    def start(self, rejoined):
        if rejoined:  # after a crash it is a new object
            self.waiting = True
            self.port.send(Message("fetch"))

    def choose(self, contexts):
        pulls, sums = self.pooled + self.fresh
        bounds = sums / pulls + np.sqrt(2 * np.log(pulls.sum()) / pulls) if pulls.all() else -pulls
        self.arm = int(bounds.argmax())
        return self.arm, None  # a Basis in place of None would give the staleness measures

    def learn(self, observation, reward, sigma):
        self.fresh[:, self.arm] += 1, reward
        self.ids.append(observation)
        if len(self.ids) >= self.batch and not self.waiting:
            self.waiting = True
            self.port.send(Message("upload", self.fresh, carries=self.ids, exchange=True))
            self.fresh, self.ids = np.zeros_like(self.fresh), []
        return 1.0  # the weight that it gave the observation

    def receive(self, message, sender):
        self.pooled, self.waiting = message.body, False

    def held(self):
        return self.ids

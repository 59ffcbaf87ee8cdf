"""The two references that send nothing: every client alone, and one learner that sees everything."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from netsim.contract.nodes import Basis, Client, Deployment, Port, Server, Task
from netsim.core.streams import Stream
from netsim.protocols.linear.ridge import EagerClient, Kit, Ridge


class _Alone(EagerClient):
    def observed(self, layer: int) -> None:
        ids = self.fresh[layer].ids
        self.port.discarded(ids, "unused")
        ids.clear()


class _Central(EagerClient):
    """The one model, which no crash erases."""

    def observed(self, layer: int) -> None:
        ids = self.fresh[layer].ids
        self.port.merged(ids)
        ids.clear()


class _Terminal(Client):
    """A client of the central model, which is never stale."""

    def __init__(self, port: Port, model: _Central) -> None:
        self.port, self._model = port, model

    def choose(self, contexts: np.ndarray) -> tuple[int, Basis]:
        arm, (layer, _, _, known, logdet, _) = self._model.choose(contexts)
        return arm, Basis(layer, self.port.now, 0, known, logdet, False)

    def learn(self, observation: int, reward: float, sigma: float | None) -> float:
        return self._model.learn(observation, reward, sigma)


def deploy_central(kit: Kit, half_life: float | None) -> Deployment:
    models: list[_Central] = []

    def server(port: Port) -> Server:
        models.append(_Central(port, kit))
        return Server(port)

    return Deployment(
        server, lambda port: _Terminal(port, models[0]), kit.learner.layers, half_life=half_life
    )


class Solo(Ridge):
    """The settings of a learner that does not communicate."""

    sharing: Annotated[
        Literal["none", "central"],
        Field(description="`none` for each client alone, or `central` for all data at once and for free"),
    ]

    def deploy(self, task: Task, stream: Stream) -> Deployment:
        kit = self.kit(task)
        if self.sharing == "central":
            return deploy_central(kit, self.half_life)
        return Deployment(
            Server, lambda port: _Alone(port, kit), kit.learner.layers, half_life=self.half_life
        )

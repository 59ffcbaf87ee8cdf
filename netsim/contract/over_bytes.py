"""`wire: bytes`: a deployment whose nodes share nothing but the bytes of their messages."""

from collections.abc import Mapping
from typing import Any, cast

from netsim.contract.messages import Form, Message, read_back
from netsim.contract.nodes import SERVER, Deployment, Port


class _EncodingPort:
    """A port that hands on, in place of each message, what its bytes give back."""

    def __init__(self, port: Port, forms: Mapping[str, Form]) -> None:
        self._port, self._forms = port, forms

    def send(self, message: Message, to: int = SERVER) -> None:
        message.stamp = self._port.now
        self._port.send(read_back(message, self._forms), to)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._port, name)


def over_bytes(deployment: Deployment) -> Deployment:
    """The same nodes, with every message encoded and decoded on its way to each receiver."""

    def encoding(port: Port) -> Port:
        return cast(Port, _EncodingPort(port, deployment.messages))

    return deployment._replace(
        server=lambda port: deployment.server(encoding(port)),
        client=lambda port: deployment.client(encoding(port)),
    )

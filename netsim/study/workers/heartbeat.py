"""Waiting on a Dask scheduler only for as long as it answers.

One that dies closes its connections, which Dask notices. One that hangs, or whose network does, closes
nothing, and Dask would wait for ever.
"""

import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

from netsim.core.printing import remark

_Value = TypeVar("_Value")
_ASK_EVERY_S = 1
_CHANCES = 3
"""A busy scheduler can be slow to answer, so it is given up only after so many silences in a row."""


def _in_thread(call: Callable[[], _Value]) -> futures.Future[_Value]:
    """Unlike an executor's, the thread may be left behind if the call never returns."""
    future: futures.Future[_Value] = futures.Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


class Heartbeat:
    """Asks the scheduler for a sign of life while a call is waited for."""

    def __init__(self, client: Any, address: str, patience_s: float) -> None:
        self._client, self._address, self._patience_s = client, address, patience_s
        self._silences = 0

    def wait_for(self, call: Callable[[], _Value]) -> _Value:
        """What the call returns, however long it takes. Raises `ConnectionError` if the scheduler is gone."""
        self._give_up_if_lost()
        result = _in_thread(call)
        while not futures.wait([result], _ASK_EVERY_S).done:
            self._ask()
            self._give_up_if_lost()
        return result.result()

    def _ask(self) -> None:
        answer = _in_thread(self._client.nthreads)
        if futures.wait([answer], self._patience_s).done:
            self._silences = 0
            return
        self._silences += 1
        if self._silences == 1:
            remark(
                f"netsim: the Dask scheduler at {self._address} has not answered for {self._patience_s:g} s"
            )

    def _give_up_if_lost(self) -> None:
        lost = f"lost the Dask scheduler at {self._address}"
        if self._client.status != "running":
            raise ConnectionError(lost)
        if self._silences >= _CHANCES:
            raise ConnectionError(f"{lost}: it has not answered for {_CHANCES * self._patience_s:g} s")

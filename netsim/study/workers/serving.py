"""A worker process's side of its pipes: it makes the calls that it is sent, one at a time."""

import os
import pickle
import queue
import sys
import threading
from typing import Any, BinaryIO, NamedTuple, NoReturn


class Reply(NamedTuple):
    """The end of a call. Anything else that a worker sends is news of the call in hand."""

    value: Any = None
    error: OSError | None = None


def serve(orders: BinaryIO, answers: BinaryIO) -> NoReturn:
    """An order is a function and its arguments. The function is also given a way to send news."""
    # So that a plugin that reads or prints cannot take an order or garble an answer.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(orders))
        finally:
            os._exit(1)  # the pipe closes when the command ends, however it does

    def send(message: object) -> None:
        try:
            sys.stdout.flush()
            pickle.dump(message, answers)
            answers.flush()
        except OSError:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = pickle.loads(waiting.get())  # here, since it may take long imports
        try:
            send(Reply(function(*arguments, send)))
        except OSError as error:
            send(Reply(error=error))


def main() -> NoReturn:
    """Serve on the standard input and output."""
    serve(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))

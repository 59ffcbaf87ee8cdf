"""A process that runs one job at a time, so that a run that crashes takes nothing else with it.

The standard pools do not serve: one death breaks a whole pool, their workers outlive a killed parent,
and a Dask worker may not start them.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from netsim.study.plan import Job
from netsim.study.workers.job import Advance, Failure, execute

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Process:
    """Make it outside the main thread: the thread that does goes deaf to Ctrl-C, as the process does."""

    def __init__(self) -> None:
        if os.name == "posix":
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._child: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def execute(self, job: Job, parts: Path, advance: Advance) -> Failure | None:
        try:
            pickle.dump((job, parts), self._child.stdin)
            self._child.stdin.flush()
            while isinstance(answer := pickle.load(self._child.stdout), float):
                advance(job.key, answer)
        except (OSError, EOFError, pickle.UnpicklingError):
            return Failure(f"its worker process died: {_cause(self._child.wait())}", died=True)
        if isinstance(answer, OSError):
            raise answer
        return answer

    def kill(self) -> None:
        """Any thread may. The job in hand fails."""
        self._child.kill()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(OSError), self._child:  # which closes the pipes, and waits
            pass


def _cause(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return "killed, or out of memory" if -status == signal.SIGKILL else str(signal.strsignal(-status))


class ProcessPool:
    """Processes for any number of threads: each job gets an idle one, or else a new one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._closed = False

    def execute(self, job: Job, parts: Path, advance: Advance) -> Failure | None:
        with self._lock:
            if self._closed:
                return Failure("the study was stopped")
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            process = self._idle.pop() if self._idle else Process()
            self._busy.add(process)
        try:
            return process.execute(job, parts, advance)
        finally:
            with self._lock:
                self._busy.remove(process)
                if self._closed:
                    process.close()
                else:
                    self._idle.append(process)

    def close(self) -> None:
        """End every process, busy or not."""
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()
            while self._idle:
                self._idle.pop().close()


def _serve() -> None:
    # The pipes move aside, so that a plugin that prints cannot garble an answer.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[tuple[Job, Path]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(orders))
        finally:
            os._exit(1)  # the pipe closes when the parent ends, however it does

    def answer(news: float | Failure | OSError | None) -> None:
        """The done share of the job in hand, or at last its outcome."""
        try:
            sys.stdout.flush()
            pickle.dump(news, answers)
            answers.flush()
        except OSError:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            answer(execute(*waiting.get(), lambda _, share: answer(float(share))))
        except OSError as error:
            answer(error)


if __name__ == "__main__":
    _serve()

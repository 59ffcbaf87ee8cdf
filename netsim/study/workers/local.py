"""Jobs on this machine's cores."""

import itertools
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from netsim.core import machine
from netsim.core.errors import InputError
from netsim.scenario.load import Study
from netsim.study.memory import workers_that_fit
from netsim.study.plan import Job
from netsim.study.workers.job import Advance, Failure, execute
from netsim.study.workers.process import ProcessPool

Outcomes = Generator[tuple[Job, Failure | None], None, None]
"""Each job as it ends. Closing the generator stops the rest."""
Launch = Callable[[list[Job], Path, Advance], Outcomes]
"""Runs jobs, and saves their parts in the folder."""


def _in_this_process(jobs: list[Job], parts: Path, advance: Advance) -> Outcomes:
    for job in jobs:
        yield job, execute(job, parts, advance)


def this_machine(study: Study, jobs: int | None) -> AbstractContextManager[Launch]:
    """`jobs` processes, which last until the block ends; by default one a core, as far as memory allows.

    With `jobs=1` there is no other process.
    """
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"the number of jobs must be a whole number, 1 or more, not {jobs!r}")
    fit = workers_that_fit(study)
    return nullcontext(_in_this_process) if jobs == 1 else _in_processes(jobs or min(fit, machine.cores()))


@contextmanager
def _in_processes(workers: int) -> Iterator[Launch]:
    pool = ProcessPool()

    def launch(missing: list[Job], parts: Path, advance: Advance) -> Outcomes:
        waiting = iter(missing)
        running: dict[Future[Failure | None], Job] = {}
        while True:
            for job in itertools.islice(waiting, workers - len(running)):
                running[threads.submit(pool.execute, job, parts, advance)] = job
            if not running:
                return
            # Without a timeout, Ctrl-C would not end the wait on Windows.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    with ThreadPoolExecutor(workers) as threads:
        try:
            yield launch
        finally:
            pool.close()

"""Jobs on a Dask cluster. Its workers need netsim, but no disk in common; its scheduler needs only Dask."""

import contextlib
import itertools
import logging
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from netsim.core.errors import InputError, missing_extra
from netsim.results.parts import unpack_part
from netsim.scenario.load import Study
from netsim.study.folder import versions
from netsim.study.plan import Job
from netsim.study.workers import shipping
from netsim.study.workers.job import Failure
from netsim.study.workers.local import Launch, Outcomes

_PATIENCE_S = 10
_IN_FLIGHT = 10_000
_FILES = "netsim-files-"


def _remote() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """What workers call. Inner functions travel as code, so they can answer where netsim is absent."""

    def installed() -> dict[str, str]:
        try:
            from netsim.study.folder import versions
        except ImportError:
            return {}
        return versions()

    def netsim_run(study: str, files: bytes, order: bytes, expected: dict[str, str]) -> tuple[str, Any, Any]:
        from distributed import get_worker

        worker, found = get_worker(), installed()
        if found != expected:  # it may have joined after the study began
            return worker.address, found, None
        from netsim.study.workers.shipping import fulfil

        try:
            return worker.address, found, fulfil(study, files, order, worker.local_directory)
        except OSError as error:
            return worker.address, found, error

    return installed, netsim_run


def _same_versions(worker: str, found: Mapping[str, str]) -> None:
    if not found:
        raise InputError(f"the Dask worker {worker} has no netsim. Install it there, and restart the worker.")
    differences = [
        f"{name} {found.get(name)} (here {version})"
        for name, version in versions().items()
        if found.get(name) != version
    ]
    if differences:
        raise InputError(
            f"the Dask worker {worker} has {', '.join(differences)}, so its results could differ. "
            "Install the same versions there, and restart the worker."
        )


@contextlib.contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL + 1)  # it logs tracebacks of what is reported here in words
    # In two steps, so that one that fails can be closed. Left to the garbage collector, it would close
    # at any moment, and deadlock if the next one held Dask's lock just then.
    client = Client.__new__(Client)
    try:
        try:
            client.__init__(address, timeout=_PATIENCE_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            with contextlib.suppress(AttributeError):  # it may have failed before it had anything to close
                client.close()
            raise InputError(
                f"cannot reach a Dask scheduler at {address}: {error}. "
                "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        try:
            yield client
        finally:
            client.close()
    finally:
        log.setLevel(level)


def _tidy(client: Any, token: str) -> None:
    """Clear the workers of this study, and of any whose command was killed: Dask has forgotten its tasks."""
    # In this order, so that a study that begins meanwhile is not taken for one of those.
    answers = client.run(shipping.studies, on_error="ignore")
    held = {study for studies in answers.values() for study in studies}
    live = client.run_on_scheduler(
        lambda dask_scheduler: {study for study in held if _FILES + study in dask_scheduler.tasks}
    )
    client.run(shipping.clear, held - live | {token}, on_error="ignore")


def _collect(future: Any, part: Path) -> Failure | None:
    from distributed import KilledWorker

    try:
        worker, found, answer = future.result()
    except KilledWorker:
        return Failure("every Dask worker that took it died")
    future.release()
    _same_versions(worker, found)
    if isinstance(answer, OSError):
        raise OSError(f"on the Dask worker {worker}: {answer}")
    if isinstance(answer, Failure):
        return answer
    unpack_part(part, answer)
    return None


def _outcomes(client: Any, token: str, inputs: shipping.InputFiles, jobs: list[Job], parts: Path) -> Outcomes:
    from distributed import as_completed

    _, netsim_run = _remote()
    with warnings.catch_warnings():
        # Scattered data would be lost with the worker that held it. A task can be done again.
        warnings.filterwarnings("ignore", "Sending large graph")
        files = client.submit(bytes, inputs.files, key=_FILES + token)
    waiting, running, expected = iter(jobs), {}, versions()
    ended = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in itertools.islice(waiting, count):
            future = client.submit(netsim_run, token, files, inputs.order(job), expected, pure=False)
            running[future.key] = job
            ended.add(future)

    try:
        submit(_IN_FLIGHT)
        for future in ended:
            job = running.pop(future.key)
            yield job, _collect(future, parts / job.key)
            submit(1)
    finally:
        if client.status == "running":
            client.cancel(files)  # and with it every job that is left


def connect(address: str, study: Study) -> Launch:
    """Check the cluster at this address, and return the function that runs the study's jobs on it."""
    installed, _ = _remote()
    with _client(address) as client:
        workers = client.run(installed)
    for worker, found in workers.items():
        _same_versions(worker, found)
    inputs = shipping.InputFiles(study)

    def launch(jobs: list[Job], parts: Path) -> Outcomes:
        if not jobs:
            return
        if not workers:
            print(f"netsim: waiting for a worker to join {address}", file=sys.stderr)
        token = uuid.uuid4().hex
        with _client(address) as client:
            try:
                yield from _outcomes(client, token, inputs, jobs, parts)
            except Exception as error:
                if isinstance(error, CancelledError) or client.status != "running":
                    raise ConnectionError(f"lost the Dask scheduler at {address}") from None
                raise
            finally:
                with contextlib.suppress(Exception):  # what is left goes when the workers do
                    if client.status == "running":
                        _tidy(client, token)

    return launch

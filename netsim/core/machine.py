"""The memory and cores that this process may use: the machine's, less any limit of a container or batch job.

Linux sets those on a control group. The process's own may lie deep in the tree, as under Slurm or systemd,
and the limit of every group above it binds too.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from netsim.core.errors import InputError

_MEMBERSHIP = Path("/proc/self/cgroup")
_TREE = Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the groups that hold this process, in both versions of the tree."""
    try:
        lines = _MEMBERSHIP.read_text().splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(path.lstrip("/"))
            yield from (_TREE / controllers / group for group in (own, *own.parents))


def memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().total]
    for group in _groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int((group / name).read_text()))
    return min(limits)


def cores() -> int:
    """A quota of processor time counts as so many cores, rounded up."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def check_jobs(jobs: int | None) -> None:
    """Refuse what is no number of processes. None stands for one a core."""
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"the number of jobs must be a whole number, 1 or more, not {jobs!r}")

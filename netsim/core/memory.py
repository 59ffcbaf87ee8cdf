"""The memory that reading files takes, so that one which will not fit is refused before it is read."""

from pathlib import Path

import psutil

from netsim.core import machine
from netsim.core.errors import InputError
from netsim.core.units import format_bytes

_reserved: dict[Path, int] = {}
SMALLER = "Split it, or keep only the rows and columns that you need."


def room() -> int:
    """The bytes that this process can still take, also under a cap such as `ulimit -v`."""
    process = psutil.Process()
    taken = process.memory_info()
    free = machine.memory() - taken.rss
    cap = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else -1
    return max(0, min(free, cap - taken.vms)) if cap >= 0 else free


def reserve(path: Path, needed: int, held: int = 0) -> None:
    """Note what reading this file takes at its peak, of which `held` is taken; raise if it will not fit."""
    if needed - held > (free := room()):
        raise InputError(
            f"{path}: reading it needs about {format_bytes(needed)} of memory, "
            f"and there is room for {format_bytes(free + held)}. {SMALLER}"
        )
    _reserved[path] = needed


def reserved(path: Path) -> int:
    """The bytes that reading this file took; 0 if no reader has said."""
    return _reserved.get(path, 0)

"""Arrays that are slow to prepare, kept in the user's cache folder. Losing them costs only time."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

Arrays = Mapping[str, np.ndarray]


def cached(name: str, key: str, prepare: Callable[[], Arrays]) -> Arrays:
    """What `prepare` returns. `key` must change whenever that would: build it from the inputs' hashes."""
    folder = _folder()
    if folder is None:
        return prepare()
    path = folder / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    arrays = _load(path, key)
    if arrays is None:
        arrays = prepare()
        with contextlib.suppress(OSError):
            _save(path, {**arrays, "key": np.array(key)})
    return arrays


def _folder() -> Path | None:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    try:
        return (base if base.is_absolute() else Path.home() / ".cache") / "netsim"
    except RuntimeError:  # a user with no home
        return None


def _load(path: Path, key: str) -> Arrays | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)  # reading a member checks its CRC
        return arrays if arrays.pop("key").item() == key else None
    except Exception:  # absent or damaged, for which zipfile and NumPy each have their own errors
        return None


def _save(path: Path, arrays: Arrays) -> None:
    """Workers may race here. Each renames a whole file into place, so no reader sees half of one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        np.savez(Path(scratch, path.name), **arrays)  # type: ignore[arg-type]
        Path(scratch, path.name).replace(path)

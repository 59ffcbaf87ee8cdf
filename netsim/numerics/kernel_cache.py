"""Numba's disk cache, keyed on all that is compiled into a kernel.

Numba looks only at the kernel's own file. But the functions that a kernel calls and the constants that it
reads are compiled into it too, so after an upgrade it would go on running their old versions.
"""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_VERSIONED = ("builtins", "llvmlite", "numba", "numpy")
"""Numba compiles its own code for these, and its version is in the key already."""
_PATIENCE_S = 30
"""For another process that is compiling a kernel. It may have been suspended."""


class KernelCache(FunctionCache):
    """The cache of one kernel. Raises `RuntimeError` if there is nowhere to write."""

    def __init__(self, function: Any, options: str) -> None:
        super().__init__(function)
        self._function, self._options = function, options
        _source_hash(function.__code__.co_filename)  # as it was imported, should it change before a call

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, which takes longer than a small run.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other processes from compiling this kernel meanwhile. They wait, and then load it."""
        from filelock import FileLock

        lock = FileLock(Path(self.cache_path, f"{self._impl.filename_base}.lock"), _PATIENCE_S)
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError, NotImplementedError):  # with no lock, work is only done twice
                held.enter_context(lock)
            yield

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Not before the first call: only then is all that the kernel names sure to be defined.
        parts = [self._options, *_ingredients(self._function, set())]
        return super()._index_key(signature, codegen), hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def _source_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else ""


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code names, in its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _named(space: dict[str, Any], names: list[str], seen: set[ModuleType]) -> Iterator[Any]:
    """What these names may stand for, also as attributes of a module: `linalg.solve`."""
    for value in (space[name] for name in names if name in space):
        if not isinstance(value, ModuleType):
            yield value
        elif value not in seen and value.__name__.partition(".")[0] not in _VERSIONED:
            yield from _named(vars(value), names, seen | {value})


def _ingredients(value: Any, seen: set[FunctionType]) -> Iterator[object]:
    """A constant's value; a function's source file, and the same of all that the function names."""
    value = inspect.unwrap(value) if callable(value) else value  # kernels and intrinsics wrap a function
    if isinstance(value, FunctionType):
        if value not in seen and value.__module__.partition(".")[0] not in _VERSIONED:
            seen.add(value)
            yield _source_hash(value.__code__.co_filename)
            for inner in _named(value.__globals__, list(_names(value.__code__)), set()):
                yield from _ingredients(inner, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield value
    elif isinstance(value, type):
        yield getattr(value, "_fields", None)  # a named tuple is compiled to positions

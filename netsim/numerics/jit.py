"""Numba kernels, compiled once and cached on disk."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from netsim.numerics.kernel_cache import KernelCache

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile on first call. The cache lies beside the package, else in the user's cache or temp folder."""
    compiled = numba.njit(**_OPTIONS)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT
        return function
    options = repr([sorted(value) if isinstance(value, set) else value for value in _OPTIONS.values()])
    try:
        compiled._cache = KernelCache(function, options)  # what `cache=True` does, with Numba's own class
    except RuntimeError:  # Numba found nowhere to write
        if not (folder := _private_folder()):
            return compiled
        numba.config.CACHE_DIR = str(folder)
        compiled._cache = KernelCache(function, options)
    load_or_compile = compiled.compile

    def in_turn(signature: Any) -> Any:
        # Locks are taken in one order, so none can deadlock: Numba's, a kernel's, then its callees'.
        with global_compiler_lock:
            if signature in compiled.overloads:
                return load_or_compile(signature)
            with compiled._cache.turn():
                return load_or_compile(signature)

    compiled.compile = in_turn
    return compiled


def bound(function: Any, *examples: Any) -> Any:
    """A kernel that trusts its arguments to be of these examples' types, and so is quicker to call."""
    if not hasattr(function, "compile"):  # NUMBA_DISABLE_JIT
        return function
    return function.compile(tuple(map(numba.typeof, examples)))


def _private_folder() -> Path | None:
    """A cache is code that will run, so nobody else may be able to write it."""
    try:
        folder = Path(tempfile.gettempdir(), f"netsim-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except (AttributeError, OSError):
        return None
    return folder if status.st_uid == os.getuid() and status.st_mode & 0o777 == 0o700 else None


@intrinsic
def doubles_at(_typing: Any, address: Any) -> Any:
    """In a kernel: a pointer to the float64 data at `address`, which the caller must keep alive."""
    pointer = numba.types.CPointer(numba.float64)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate

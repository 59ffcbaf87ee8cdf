"""The user's own models, from Python files that a scenario names."""

import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from netsim.core import registry
from netsim.core.errors import InputError
from netsim.core.files import digest


def last_frame_in(paths: Sequence[Path], error: BaseException) -> traceback.FrameSummary | None:
    """The innermost call in any of these files that the error passed through."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame for frame in frames if Path(frame.filename) in paths), None)


@contextmanager
def plugged_in(paths: Sequence[Path]) -> Iterator[None]:
    """Run the files; the models that they register can be named until the block ends."""
    with registry.scope():
        for index, path in enumerate(paths):
            module = types.ModuleType(f"netsim_plugin_{digest(path)[:16]}")
            module.__file__ = str(path)
            sys.modules[module.__name__] = module  # pydantic and dataclasses look a class's module up
            try:
                exec(compile(path.read_bytes(), str(path), "exec"), module.__dict__)
            except (Exception, SystemExit) as error:
                frame = last_frame_in([path], error)
                line = frame.lineno if frame else getattr(error, "lineno", None) or 1
                cause = f"{path}:{line} raised {type(error).__name__}: {getattr(error, 'msg', None) or error}"
                raise InputError(cause, ("plugins", index)) from None
        yield

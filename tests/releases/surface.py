"""The public surface, as one line for each promise. Run it to print those of the installed netsim."""

import dataclasses
import importlib
import inspect
import typing

import pydantic
import typer

from netsim import cli
from netsim.core import registry
from netsim.scenario.settings import RunSettings, StudySettings

EXPORTING = ("netsim", "netsim.plugin", "netsim.report.figures")
READERS = {
    "netsim.traces.numbers": ("numbers", "read_matrix"),
    "netsim.traces.table": ("read_table",),
    "netsim.core.files": ("cached_read",),
}
MADE_BY_NETSIM = {"Backlog"}  # a plugin is given one, and has nothing to make one from


def is_settings(thing):
    return inspect.isclass(thing) and issubclass(thing, pydantic.BaseModel)


def arguments(name, function):
    """Each with its place if it has one, so that the order of a record's fields is held too."""
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        plain = isinstance(one.default, int | float | str | tuple | None)
        default = "" if one.default is one.empty else f"={one.default!r}" if plain else "=..."
        yield f"{name}({'*' if one.kind is one.KEYWORD_ONLY else place}: {one.name}{default})"


def members(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from arguments(name, thing)
    elif inspect.isclass(thing):
        built = (
            dataclasses.is_dataclass(thing) or issubclass(thing, tuple) or inspect.isfunction(thing.__init__)
        )
        if built and not is_settings(thing) and thing.__name__ not in MADE_BY_NETSIM:
            yield from arguments(name, thing)
        for member in set(dir(thing)) - {*dir(pydantic.BaseModel), *dir(tuple), *dir(Exception)}:
            if not member.startswith("_"):
                yield from members(f"{name}.{member}", getattr(thing, member, None))


def keys(name, annotation):
    if is_settings(annotation):
        for key, field in annotation.model_fields.items():
            path = f"{name}.{field.alias or key}"
            yield path
            yield from keys(path, field.annotation)
    elif typing.get_origin(annotation) is typing.Literal:
        yield from (f"{name}: {value}" for value in typing.get_args(annotation))
    else:
        for inner in typing.get_args(annotation):
            yield from keys(name, inner)


def promises():
    exported = {module: importlib.import_module(module).__all__ for module in EXPORTING}
    for module, names in (exported | READERS).items():
        for name in names:
            yield from members(f"{module}.{name}", getattr(importlib.import_module(module), name))
    for kind in registry.kinds():
        for name in registry.names(kind):
            yield from keys(f"{kind} {name}", registry.find(kind, name))
    yield from keys("scenario", RunSettings | StudySettings)
    for name, command in typer.main.get_command(cli.app).commands.items():
        yield from (f"netsim {name} {flag}" for one in command.params for flag in one.opts)


if __name__ == "__main__":
    print(*sorted(set(promises())), sep="\n")

"""The choice of what a figure shows: its measure, its place in the sweep, and each protocol's setting."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from netsim.core.errors import InputError, suggest
from netsim.report.analysis.grid import Cell, Grid, Levels, phrase
from netsim.report.analysis.measures import Measure, describe, listed
from netsim.report.analysis.sweep import Dimension

At = Mapping[str, Any] | None
"""Values of swept keys, as the scenario or the tables have them."""


class NotApplicable(InputError):
    """The study lacks what the figure shows. A report leaves such a figure out."""


def need(present: object, what: str) -> None:
    """Raise `NotApplicable` unless it is present. A figure does so before it draws anything."""
    if not present:
        raise NotApplicable(f"this figure needs {what}")


def measured(study: Grid, column: str | None) -> Measure:
    """A column of `runs`; by default the one that the study is ranked by."""
    if column is None:
        return study.goals[0].score
    if column not in study.runs:
        raise NotApplicable(f"the runs have no column '{column}'. {suggest(column, study.runs.columns)}")
    return describe(column)


def known(study: Grid, protocol: str | None) -> str | None:
    """The label, checked."""
    if protocol is not None and protocol not in study.protocols:
        raise InputError(f"the study has no protocol '{protocol}'. {suggest(protocol, study.protocols)}")
    return protocol


def conditions(held: Levels) -> str:
    """Words for a place in the sweep, less the settings, which a protocol's name carries."""
    return phrase({axis: level for axis, level in held.items() if not axis.protocols})


def chosen(study: Grid, at: At, protocol: str | None = None) -> tuple[list[Cell], str]:
    """Each protocol's best cell at one point, and words for that point."""
    known(study, protocol)
    held = study.hold(at)
    cells = [cell for cell in study.best(study.select(held)) if protocol in (None, cell.protocol)]
    return cells, conditions(held)


def nonzero(study: Grid, column: str, cells: Iterable[Cell]) -> list[Cell]:
    """The cells with a value, less the protocols for which it is always zero by construction."""
    cells = study.having(column, cells)
    if "bytes" in column or "exchanges" in column:
        silent = {cell.protocol for cell in cells} - {
            c.protocol for c in cells if study.estimate(c, column).mean
        }
        return [cell for cell in cells if cell.protocol not in silent]
    if column.endswith(("_mean", "_mean_s")):
        return [cell for cell in cells if cell.protocol not in study.references]
    return cells


def spread_rows(study: Grid, cells: Sequence[Cell], most: int = 16) -> tuple[list[Cell], list[str]]:
    """Cells as rows, protocol by protocol, named with their settings. Of too many points, some are kept."""
    points = sorted({cell.point for cell in cells})
    protocols = {cell.protocol for cell in cells}
    count = min(len(points), max(1, most // len(protocols)))
    kept = {points[round(index)] for index in np.linspace(len(points) - 1, 0, count)}
    rows = sorted(
        (cell for cell in cells if cell.point in kept), key=lambda cell: study.protocols.index(cell.protocol)
    )
    varying = [axis for axis in study.conditions if len({cell.levels[axis] for cell in rows}) > 1]

    def name(cell: Cell) -> str:
        place = ", ".join(axis.texts[cell.levels[axis]] for axis in varying)
        if len(protocols) > 1 or not place:
            return ", ".join(filter(None, [cell.name, place]))
        return f"{place} ({cell.setting})" if cell.setting else place

    return rows, list(map(name, rows))


def rows_title(study: Grid, rows: Sequence[Cell]) -> str:
    """Words for what `spread_rows` varies and what it holds."""
    fixed = {
        axis: rows[0].levels[axis] for axis in study.conditions if len({c.levels[axis] for c in rows}) == 1
    }
    varying = ", ".join(key_name(axis) for axis in study.conditions if axis not in fixed)
    only = f"protocol {rows[0].protocol}, " if len({cell.protocol for cell in rows}) == 1 else ""
    shown = len({cell.point for cell in rows})
    total = sum(all(study.levels(point)[axis] == fixed[axis] for axis in fixed) for point in study.points)
    some = f" ({shown} of {total:,} points)" if shown < total else ""
    return "; ".join(filter(None, [varying and f"{only}by {varying}{some}", phrase(fixed)]))


def across(study: Grid, at: At) -> list[Cell]:
    """Each protocol's best cell at every point that `at` allows."""
    named = {study.dimension(key) for key in at or ()}
    return study.best(study.select(study.hold(at, [axis for axis in study.conditions if axis not in named])))


def swept(study: Grid, key: str | None) -> Dimension:
    """The key's dimension; by default the first condition."""
    need(study.dimensions, "a sweep")
    return study.dimension(key) if key else (study.conditions or study.dimensions)[0]


def pinned(study: Grid, at: At = None, free: Collection[Dimension] = ()) -> dict[str, Any]:
    """`at`, with each protocol's own keys, but for the `free` ones, held at its best setting on average."""
    named = {study.dimension(key) for key in at or ()}
    held = study.hold(at, [axis for axis in study.dimensions if axis not in named or axis in free])
    cells = study.select(held)
    kept = study.one_setting(cells)
    # A key that is linked to a condition has no value that is there at every point.
    gaps = {(c.protocol, c.point) for c in cells} - {(c.protocol, c.point) for c in kept}
    settings = {
        axis.keys[0]: axis.texts[level]
        for cell in reversed(kept)
        for axis, level in cell.levels.items()
        if axis.protocols and axis not in named and axis not in free
        if not any(label in axis.protocols for label, _ in gaps)
    }
    return settings | dict(at or {})


def values_of(cell: Cell, axes: Iterable[Dimension]) -> str:
    """'0.1, float32': a point's label, where the legend names the keys."""
    return ", ".join(axis.texts[cell.levels[axis]] for axis in axes)


def key_name(axis: Dimension) -> str:
    """'uplink with downlink': a point's label gives the first of linked keys, and this names the rest."""
    first, *rest = dict.fromkeys(key.rpartition(".")[2].replace("_", " ") for key in axis.keys)
    others = [name for name in rest if name not in axis.name] or [f"other {first}"]
    return f"{axis.name} with {listed(others)}" if axis.linked and " / " not in axis.name else axis.name


def key_title(axis: Dimension) -> str:
    """The name of an axis along which the key runs."""
    return axis.title + key_name(axis).removeprefix(axis.name)

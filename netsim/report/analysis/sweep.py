"""The axes of a sweep, with names and values fit for a reader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from netsim.report.analysis.measures import Measure

NOT_SWEPT = "not swept"
_SECTIONS = ("network", "problem", "groups", "availability", "topology")
_STATISTICS = ("median", "mean")


@dataclass(eq=False)
class Dimension:
    """One axis of the grid: a swept key, or several that move together. Its values are its levels."""

    keys: tuple[str, ...]
    name: str
    protocols: frozenset[str]
    """The protocols whose own setting it is. It is empty for a condition that all of them meet."""
    unit: str
    cells: tuple[tuple[Any, ...], ...]
    """For each level, what the keys' columns hold."""
    texts: tuple[str, ...]
    positions: tuple[float, ...] | None
    """The levels as rising numbers; None if they are categories."""

    @property
    def title(self) -> str:
        owners = f" of {', '.join(sorted(self.protocols))}" if self.protocols else ""
        return self.name[:1].upper() + self.name[1:] + owners

    def phrase(self, level: int) -> str:
        return f"{self.name} {self.texts[level]}"

    def roughly(self, position: float) -> str:
        """A value between the levels, to two figures, in bits if they are written in bits."""
        bits = any("bit" in text or "bps" in text for text in self.texts)
        text = Measure("", "", self.unit).text(float(f"{position * (8 if bits else 1):.2g}"))
        return (text.replace("B", "bit") if bits else text) + ("/s" if self.unit == "/s" else "")


def _short(key: str, protocol: str | None) -> str:
    rest = key.removeprefix(f"protocols.{protocol}.") if protocol else key
    *path, last = rest.removesuffix(".type").split(".")
    words = [part for part in path if part not in _SECTIONS]
    words.insert(len(words) - 1 if words and last in _STATISTICS else len(words), last)
    return " ".join(words).replace("_", " ")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _cells(runs: pd.DataFrame, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    part = runs[list(columns)].astype(object)
    return list(part.where(part.notna(), None).itertuples(index=False, name=None))


def read_dimension(
    axes: Sequence[Any], columns: Sequence[str], runs: pd.DataFrame
) -> tuple[Dimension, np.ndarray]:
    """The dimension that these axes make together, and each run's level: -1 where it does not apply."""
    owners = frozenset(axis.protocol for axis in axes) if all(axis.protocol for axis in axes) else frozenset()
    applies = runs["protocol"].isin(owners).to_numpy() if owners else np.ones(len(runs), bool)
    cells = _cells(runs, columns)
    found = list(dict.fromkeys(cell for cell, wanted in zip(cells, applies, strict=True) if wanted))
    written = [{value: str(text) for value, text in axis.labels} for axis in axes]
    order = [{value: rank for rank, value in enumerate(labels)} for labels in written]
    found.sort(
        key=lambda cell: [ranks.get(value, len(ranks)) for ranks, value in zip(order, cell, strict=True)]
    )
    firsts = [cell[0] for cell in found]
    numeric = all(map(_is_number, firsts)) and len(set(firsts)) == len(firsts)
    if numeric:
        found.sort(key=lambda cell: cell[0])
    names = [_short(axis.key, axis.protocol) for axis in axes]

    others = [name for name in dict.fromkeys(names) if name != names[0]]
    leads = len(set(firsts)) == len(firsts)  # the first key's value is enough to tell the levels apart

    def text(cell: tuple[Any, ...]) -> str:
        parts = zip(names, written, cell, strict=True)
        said = [(name, labels.get(value, value)) for name, labels, value in parts][: 1 if leads else None]
        return " / ".join(str(word) for _, word in dict.fromkeys(said) if word is not None) or NOT_SWEPT

    dimension = Dimension(
        keys=tuple(axis.key for axis in axes),
        name=f"{names[0]} (with {', '.join(others)})"
        if leads and others
        else " / ".join([names[0], *others]),
        protocols=owners,
        unit=axes[0].unit or "",
        cells=tuple(found),
        texts=tuple(map(text, found)),
        positions=tuple(float(cell[0]) for cell in found) if numeric else None,
    )
    level = {cell: index for index, cell in enumerate(found)}
    return dimension, np.where(applies, [level.get(cell, -1) for cell in cells], -1)

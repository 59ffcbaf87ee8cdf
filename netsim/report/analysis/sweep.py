"""The axes of a sweep, with names and values fit for a reader."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from netsim.report.analysis.measures import Measure, listed
from netsim.results.results import Axis, Results

NOT_SWEPT = "not swept"
_SECTIONS = ("network", "problem", "groups", "availability", "topology")
_STATISTICS = ("median", "mean")
_PHRASES = {"feedback.delay": "reward_delay", "tastes.own": "own_taste"}  # whose words read badly in a row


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
    phrases: tuple[str, ...]
    """For each level, every key with its value: 'uplink 1 Mbit/s with downlink 2 Mbit/s'."""
    positions: tuple[float, ...] | None
    """The levels as rising numbers; None if they are categories."""

    @property
    def title(self) -> str:
        owners = f" of {', '.join(sorted(self.protocols))}" if self.protocols else ""
        return self.name[:1].upper() + self.name[1:] + owners

    @property
    def linked(self) -> bool:
        """Whether its name and a level's text leave out a key that moves with them."""
        return self.phrases != tuple(f"{self.name} {text}" for text in self.texts)

    def rename(self, name: str) -> None:
        self.name, self.phrases = name, tuple(f"{name} {text}" for text in self.texts)

    def phrase(self, level: int) -> str:
        return self.phrases[level]

    def roughly(self, position: float) -> str:
        """A value between the levels, to two figures, in bits if they are written in bits."""
        bits = any("bit" in text or "bps" in text for text in self.texts)
        text = Measure("", "", self.unit).text(float(f"{position * (8 if bits else 1):.2g}"))
        return (text.replace("B", "bit") if bits else text) + ("/s" if self.unit == "/s" else "")


def _short(key: str, protocol: str | None) -> str:
    rest = key.removeprefix(f"protocols.{protocol}.") if protocol else key
    for written, phrase in _PHRASES.items():
        rest = rest.replace(written, phrase)
    *path, last = rest.removesuffix(".type").split(".")
    words = [part for part in path if part not in _SECTIONS]
    words.insert(len(words) - 1 if words and last in _STATISTICS else len(words), last)
    return " ".join(words).replace("_", " ")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _cells(runs: pd.DataFrame, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    part = runs[list(columns)].astype(object)
    return list(part.where(part.notna(), None).itertuples(index=False, name=None))


def read_dimensions(results: Results, runs: pd.DataFrame) -> dict[Dimension, np.ndarray]:
    """Each dimension of the study, with each run's level: -1 where it does not apply."""
    linked = defaultdict(list)
    for axis in results.axes:
        linked[axis.axis].append(axis)
    found = {}
    for axes in linked.values():
        values = pd.DataFrame({axis.key: runs[results.column("runs", axis.key)] for axis in axes})
        for together, filled in _untangled(axes, values):
            dimension, levels = _read_dimension(together, filled, runs["protocol"])
            found[dimension] = levels
    return found


def _untangled(axes: list[Axis], values: pd.DataFrame) -> list[tuple[list[Axis], pd.DataFrame]]:
    """Where a protocol's key is linked to a condition, the other protocols still meet it at each point."""
    shared, own = [axis for axis in axes if not axis.protocol], [axis for axis in axes if axis.protocol]
    if not (shared and own):
        return [(axes, values)]
    keys = [axis.key for axis in own]
    points = values.groupby([axis.key for axis in shared], dropna=False)[keys]
    if (points.nunique() > 1).any(axis=None):  # several settings at one point
        return [(shared, values), (own, values)]
    return [(shared + own, values.assign(**points.transform("first")))]


def _read_dimension(
    axes: Sequence[Axis], values: pd.DataFrame, protocols: pd.Series
) -> tuple[Dimension, np.ndarray]:
    labels = [axis.protocol for axis in axes if axis.protocol]
    owners = frozenset(labels if len(labels) == len(axes) else ())
    applies = protocols.isin(owners).to_numpy() if owners else np.ones(len(values), bool)
    cells = _cells(values, [axis.key for axis in axes])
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
    names = [
        (f"{axis.protocol}'s " if axis.protocol and not owners else "") + _short(axis.key, axis.protocol)
        for axis in axes
    ]
    leads = len(set(firsts)) == len(firsts)  # the first key's value is enough to tell the levels apart
    naming = 1 if leads else None

    def words(cell: tuple[Any, ...], count: int | None = None) -> list[tuple[str, str]]:
        parts = list(zip(names, written, cell, strict=True))[:count]
        said = dict.fromkeys((name, texts.get(value, value)) for name, texts, value in parts)
        return [(name, str(word)) for name, word in said if word is not None] or [(names[0], NOT_SWEPT)]

    def phrase(cell: tuple[Any, ...]) -> str:
        first, *rest = (f"{name} {word}" for name, word in words(cell))
        return f"{first} with {listed(rest)}" if rest else first

    dimension = Dimension(
        keys=tuple(axis.key for axis in axes),
        name=" / ".join(dict.fromkeys(names[:naming])),
        protocols=owners,
        unit=axes[0].unit or "",
        cells=tuple(found),
        texts=tuple(" / ".join(word for _, word in words(cell, naming)) for cell in found),
        phrases=tuple(map(phrase, found)),
        positions=tuple(float(cell[0]) for cell in found) if numeric else None,
    )
    level = {cell: index for index, cell in enumerate(found)}
    return dimension, np.where(applies, [level.get(cell, -1) for cell in cells], -1)

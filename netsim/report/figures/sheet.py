"""A figure of several panels, which holds back its scales and legends until all panels are drawn."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.report.analysis.measures import Measure


class Scale(NamedTuple):
    """The arguments of a call of `scale_axis`."""

    ax: Axes
    side: Literal["x", "y"]
    measure: Measure
    values: np.ndarray
    log: bool | None
    zero: bool


class Legend(NamedTuple):
    """The arguments of a call of `legend`."""

    entries: Mapping[str, Artist]
    title: str


class Sheet(Figure):
    """A figure of netsim's own, which it may resize. The user's figures keep their size."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.collecting = False
        """While this is set, the figure has the size of one panel, and the two below are filled."""
        self.held_scales: list[Scale] = []
        self.held_legends: dict[Axes, Legend] = {}


def sheet_of(ax: Axes) -> Sheet | None:
    """None for the user's own axes."""
    return ax.figure if isinstance(ax.figure, Sheet) else None

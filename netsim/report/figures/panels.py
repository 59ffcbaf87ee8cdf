"""Small multiples: several drawings in one figure, with one scale for each measure and one legend."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from netsim.report.figures.selection import NotApplicable
from netsim.report.figures.sheet import Legend, Scale, Sheet, sheet_of
from netsim.report.figures.style import GREY, WIDTH, key_above, legend, literal, room, scale_axis

Draw = Callable[[Axes], object]
_PANEL_HEIGHT, _STACKED_HEIGHT, _OWN_LEGEND = 2.5, 1.9, 0.3
"""In inches."""


@dataclass(frozen=True)
class Panels:
    """A drawing that replaces the axes of a `Sheet` by a panel for each of `draws`, row by row."""

    draws: Sequence[Draw]
    columns: int = 0
    """By default up to three. In a grid of stated columns, a panel with no data leaves a gap."""
    stacked: bool = False
    """Whether its rows are low, since they share the horizontal axis."""

    def __call__(self, ax: Axes) -> object:
        sheet = sheet_of(ax)
        assert sheet
        if len(self.draws) == 1:
            return self.draws[0](ax)
        columns = self.columns or (2 if len(self.draws) in (2, 4) else 3)
        width = WIDTH * min(columns, 2)
        ax.remove()
        sheet.set_size_inches(width / columns, _STACKED_HEIGHT if self.stacked else _PANEL_HEIGHT)
        sheet.collecting = True
        drawn = {place: panel for place, draw in enumerate(self.draws) if (panel := _tried(sheet, draw))}
        sheet.collecting = False
        if not drawn:
            raise NotApplicable("this figure needs data in one of its panels")
        if not self.columns:
            drawn = dict(enumerate(drawn.values()))
            width, columns = width * min(len(drawn) / columns, 1), min(columns, len(drawn))
        places = {divmod(place, columns): panel for place, panel in drawn.items()}
        rows = math.ceil((max(drawn) + 1) / columns)
        grid = sheet.add_gridspec(rows, columns)
        for place, panel in places.items():
            panel.set_subplotspec(grid[place])
        _share_scales(sheet.held_scales)
        above = _share_legend(sheet, places, width)
        for (row, column), panel in places.items():
            _drop_repeats(panel, places.get((row + 1, column)), places.get((row, column - 1)))
        sheet.set_size_inches(width, rows * sheet.get_figheight() + above)
        return list(drawn.values())


def _tried(sheet: Sheet, draw: Draw) -> Axes | None:
    panel = sheet.add_subplot()
    try:
        draw(panel)
    except NotApplicable:
        panel.remove()
        return None
    return panel


def _share_scales(scales: Sequence[Scale]) -> None:
    alike = defaultdict(list)
    for scale in scales:
        alike[scale.side, scale.measure].append(scale)
    for (side, measure), group in alike.items():
        values = np.concatenate([scale.values for scale in group])
        logs = {scale.log for scale in group}
        corners = np.concatenate([scale.ax.dataLim.get_points() for scale in group])
        for scale in group:
            scale.ax.update_datalim(corners, updatex=side == "x", updatey=side == "y")
            scale.ax.autoscale(axis=side)
            scale_axis(scale.ax, side, measure, values, None if None in logs else any(logs), scale.zero)


def _appearance(handle: Artist) -> str:
    if isinstance(handle, Line2D):
        return repr((handle.get_color(), handle.get_marker(), handle.get_linestyle()))
    return repr(handle.get_facecolor()) if isinstance(handle, Patch) else repr(handle)


def _share_legend(sheet: Sheet, places: dict[tuple[int, int], Axes], width: float) -> float:
    """One legend for all, unless a mark would mean two things. Returns the inches that it takes."""
    legends = {place: sheet.held_legends.get(panel, Legend({}, "")) for place, panel in places.items()}
    entries = {label: handle for each in legends.values() for label, handle in each.entries.items()}
    meanings = {
        (label, _appearance(mark)) for each in legends.values() for label, mark in each.entries.items()
    }
    shared = len(meanings) == len(entries) == len({mark for _, mark in meanings})
    parts = [each.title.split("; ") for each in legends.values()]
    common = [part for part in parts[0] if all(part in others for others in parts)]
    heights = [sheet.get_figheight()]
    for (row, column), own in legends.items():
        panel, upper = places[row, column], legends.get((row - 1, column))
        title = "; ".join(part for part in own.title.split("; ") if part not in common)
        title = "" if upper and upper.title == own.title else title
        if not shared and not (upper and list(upper.entries) == list(own.entries) and not title):
            legend(panel, own.entries, title)
            heights.append(sheet.get_figheight() + _OWN_LEGEND)
            sheet.set_figheight(heights[0])
        elif title:
            title = literal(title[:1].upper() + title[1:], room(panel, 50))
            panel.set_title(title, loc="left", size=8.5, color=GREY, y=1, pad=4)
    sheet.set_figheight(max(heights))
    return key_above(sheet, entries if shared else {}, "; ".join(common), width)


def _ticks(ax: Axes, side: str) -> tuple[object, ...]:
    axis = ax.xaxis if side == "x" else ax.yaxis
    names = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return tuple(axis.get_view_interval()), axis.get_scale(), names


def _drop_repeats(panel: Axes, below: Axes | None, left: Axes | None) -> None:
    """Leave an axis's name and numbers to the neighbour, if that has the same."""
    if below and below.get_xlabel() == panel.get_xlabel():
        panel.xaxis.label.set_visible(False)
        if _ticks(below, "x") == _ticks(panel, "x"):
            panel.sharex(below)
            panel.tick_params(labelbottom=False)
    if left and left.get_ylabel() == panel.get_ylabel():
        panel.yaxis.label.set_visible(False)
        panel.tick_params(labelleft=_ticks(left, "y") != _ticks(panel, "y"))

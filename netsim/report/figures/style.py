"""How every figure looks: the theme, a colour for each protocol, units on axes, and legends."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from netsim.report.analysis.measures import Measure, number
from netsim.report.figures.sheet import Legend, Scale, Sheet, sheet_of

WIDTH, HEIGHT = 4.4, 3.2
"""In inches. Scaled to a journal's column, the text is about 7 points."""
INK, GREY, FAINT = "#222222", "#666666", "#e4e4e4"
# Okabe and Ito's colours without their yellow, then three of Paul Tol's: both made for colour-blind readers.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#332288",
    "#882255",
    "#999933",
    INK,
)
_PARTS = ("#3d4f66", "#ddcc77", "#44aa99", "#882255", "#b5d8eb", "#77772a", "#f2b8c6", "#999999")
_MARKERS = "osD^vPX"
_LEGEND_CHARACTERS = 58
_LINE = 0.17
"""The inches that a line of text takes."""
_THEME: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "patch.edgecolor"], "white"),
    **dict.fromkeys(["xtick.direction", "ytick.direction"], "out"),
    **dict.fromkeys(["xtick.top", "ytick.right"], False),
    "axes.axisbelow": True,
    "grid.linestyle": "-",
    "lines.solid_capstyle": "round",
    "font.family": ["sans-serif"],
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.labelsize": 9,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 5,
    "image.cmap": "viridis",
    "figure.constrained_layout.use": False,
    "figure.autolayout": False,
    "savefig.bbox": None,
    "text.usetex": False,
    "text.parse_math": True,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


class Look(NamedTuple):
    """How one protocol is drawn, in every figure."""

    colour: str
    marker: str
    dashes: Any = "-"

    def handle(self, marked: bool = True) -> Line2D:
        return Line2D([], [], color=self.colour, marker=self.marker if marked else "", linestyle=self.dashes)


def looks(protocols: Sequence[str], dashed: Sequence[str] = ()) -> dict[str, Look]:
    """A look for each protocol, by its place in the scenario. Past ten, colours return with dotted lines."""
    return {
        label: Look(
            COLOURS[index % len(COLOURS)],
            _MARKERS[index % len(_MARKERS)],
            "--" if label in dashed else "-" if index < len(COLOURS) else ":",
        )
        for index, label in enumerate(protocols)
    }


def family(look: Look, count: int, alone: bool) -> list[Look]:
    """Looks for one protocol's several lines: its colour from dark to light, or many if it is `alone`."""
    if count < 2:
        return [look] * count
    ramp = colors.LinearSegmentedColormap.from_list("", ["black", look.colour, "white"])
    inks = (
        mpl.colormaps["viridis"](np.linspace(0, 0.88, count))
        if alone
        else ramp(np.linspace(0.25, 0.8, count))
    )
    return [Look(colors.to_hex(ink), _MARKERS[n % len(_MARKERS)], look.dashes) for n, ink in enumerate(inks)]


def shades(count: int) -> list[str]:
    """Colours for the parts of a whole, dark and light in turn."""
    return [_PARTS[index % len(_PARTS)] for index in range(count)]


def literal(text: str, width: int = 0, lines: int = 3) -> str:
    """Text that Matplotlib draws as it is written, wrapped if a width is given."""
    text = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in " ".join(str(text).split()))
    if width:
        text = textwrap.fill(text, width, max_lines=lines, placeholder="…")
    return text.replace("$", r"\$")


@contextmanager
def theme() -> Iterator[None]:
    """Draw in netsim's style within the block, and leave the caller's settings as they were."""
    with mpl.rc_context(_THEME):
        yield


def blank() -> Sheet:
    """A figure with axes, which pyplot does not know of. Make, draw and save it inside `theme`."""
    figure = Sheet((WIDTH, HEIGHT), layout="constrained")
    FigureCanvasAgg(figure)
    figure.subplots()
    return figure


@contextmanager
def canvas(ax: Axes | None, rows: int = 0) -> Iterator[Axes]:
    """The caller's axes, or new ones in the theme. A figure of netsim's own grows to hold `rows` bars."""
    if ax is None:
        from matplotlib import pyplot  # a report does without it

        with theme():
            figure = pyplot.figure(figsize=(WIDTH, HEIGHT), layout="constrained", FigureClass=Sheet)
            with canvas(figure.add_subplot(), rows) as ax:
                yield ax
        return
    if rows and (sheet := sheet_of(ax)):
        height = max(min(HEIGHT, 1.2 + 0.5 * rows), 1.2 + 0.19 * rows)
        sheet.set_figheight(max(height - 0.5, sheet.get_figheight()) if sheet.collecting else height)
    yield ax


def room(ax: Axes, characters: int, upright: bool = False) -> int:
    """How many characters fit along a panel, if so many fit along a figure of the usual size."""
    sheet = sheet_of(ax)
    if not sheet:
        return characters
    share = sheet.get_figheight() / HEIGHT if upright else sheet.get_figwidth() / WIDTH
    return round(characters * min(share, 1))


def _key(
    owner: Axes | Sheet, entries: Mapping[str, Artist], title: str, characters: int, **place: Any
) -> int:
    """Add a legend that is so many characters wide. Returns the lines that its entries take."""
    labels = [literal(label, characters - 8, 4) for label in entries]
    widths = [max(map(len, label.split("\n"))) + 6 for label in labels]
    columns = len(labels) or 1
    while columns > 1 and sum(map(max, np.array_split(widths, columns))) > characters:
        columns -= 1
    made = owner.legend(
        list(entries.values()),
        [f"\u200b{label}" if label.startswith("_") else label for label in labels],  # or it would be hidden
        title=literal(title[:1].upper() + title[1:], characters - 4, 4) or None,
        ncols=columns,
        alignment="left",
        frameon=False,
        borderaxespad=0.3,
        borderpad=0,
        handlelength=1.7,
        handletextpad=0.5,
        columnspacing=1.1,
        labelspacing=0.35,
        **place,
    )
    made.get_title().set_color(GREY)
    return math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)


def legend(ax: Axes, entries: Mapping[str, Artist], title: str = "") -> None:
    """A legend above the axes, where it hides no data. Its title says where in the sweep it is."""
    sheet = sheet_of(ax)
    if sheet and sheet.collecting:
        sheet.held_legends[ax] = Legend(entries, title)
        return
    characters = room(ax, _LEGEND_CHARACTERS)
    if ax.get_ylabel() == "":  # the names of rows take up the left
        lines = [line for tick in ax.get_yticklabels() for line in tick.get_text().split("\n")]
        characters = max(characters - max(map(len, lines), default=0), 24)
    rows = _key(ax, entries, title, characters, loc="lower left", bbox_to_anchor=(0, 1))
    if sheet:
        sheet.set_figheight(sheet.get_figheight() + _LINE * max(rows - 2, 0))


def key_above(sheet: Sheet, entries: Mapping[str, Artist], title: str, width: float) -> float:
    """One legend above all panels of a figure that will be so wide. Returns the inches that it takes."""
    if not entries and not title:
        return 0
    rows = _key(sheet, entries, title, round(_LEGEND_CHARACTERS * width / WIDTH), loc="outside upper center")
    return _LINE * (rows + bool(title))


def _grow(ax: Axes, height: float) -> None:
    """Make a figure of netsim's own at least this tall."""
    if sheet := sheet_of(ax):
        sheet.set_figheight(max(height, sheet.get_figheight()))


class _Ticks(ticker.MaxNLocator):
    """Round numbers in the unit shown, which need not be round in seconds."""

    def __init__(self, factor: float, bins: int) -> None:
        super().__init__(bins, steps=[1, 2, 2.5, 5, 10])
        self._factor = factor

    def tick_values(self, vmin: float, vmax: float) -> Any:
        return np.asarray(super().tick_values(vmin / self._factor, vmax / self._factor)) * self._factor


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps, stride in (((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2), ((1,), 4)):
        ticks = [step * 10.0**power for power in powers[::stride] for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most:
            break
    return ticks


def scale_axis(
    ax: Axes,
    side: Literal["x", "y"],
    measure: Measure,
    values: ArrayLike,
    log: bool | None = None,
    zero: bool = True,
    shared: bool = True,
) -> None:
    """Label an axis with its measure and unit, once the `values` are drawn.

    It is logarithmic if they span a factor of 20, unless `log` says otherwise; a zero among them then
    gets a place of its own. A linear axis starts at zero unless `zero` is false. Panels that show the
    same measure get one scale, if it is `shared`.
    """
    if shared and (sheet := sheet_of(ax)) and sheet.collecting:
        sheet.held_scales.append(Scale(ax, side, measure, np.asarray(values, float).ravel(), log, zero))
        return
    axis, limit = (ax.xaxis, ax.set_xlim) if side == "x" else (ax.yaxis, ax.set_ylim)
    data = np.asarray(values, float).ravel()
    data = data[np.isfinite(data)]
    positive, signed = data[data > 0], bool((data < 0).any())
    low, high = (positive.min(), positive.max()) if len(positive) else (0.0, 0.0)
    log = (high > 20 * low if log is None else log and high > 3 * low) and not signed
    low = max(low, high * 1e-6)
    factor, unit = measure.scale(
        max(math.sqrt(low * high), high / 10) if log else np.abs(data).max(initial=0)
    )
    most = max(room(ax, 6) if side == "x" else room(ax, 7, upright=True), 5)
    if log:
        reach = ax.dataLim.xmax if side == "x" else ax.dataLim.ymax  # of whiskers and bands
        top = min(max(high * 1.4, reach * 1.05), high * 4)
        ticks = [tick * factor for tick in _log_ticks(low / factor / 1.4, top / factor, most)]
        if (data < low).any():
            ax.set(
                **{
                    f"{side}scale": mpl.scale.SymmetricalLogScale(
                        axis, linthresh=low, linscale=max(0.3, math.log10(top / low) / 8)
                    )
                }
            )
            limit(-0.12 * low, top)
            ticks = [0, *(tick for tick in ticks if tick >= low)]
        else:
            ax.set(**{f"{side}scale": "log"})
            limit(low / 1.4, top)
        axis.set_major_locator(ticker.FixedLocator(ticks))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(_Ticks(factor, most - 1))
        if zero and not signed:
            top = max(limit()[1], high * 1.05) if high else factor
            limit(-0.02 * top if side == "y" and data.min(initial=top) < 0.02 * top else 0, top)
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: number(value / factor, 4)))
    unit = ", ".join(filter(None, [unit or measure.unit, "log scale" if log else ""]))
    characters = room(ax, 38, upright=True) if side == "y" else min(room(ax, 50), 44)
    axis.set_label_text(literal(measure.title + (f" ({unit})" if unit else ""), characters))


def name_rows(ax: Axes, names: Sequence[str], places: Sequence[float] | None = None) -> None:
    """Categories down the vertical axis, the first at the top."""
    places = range(len(names)) if places is None else places
    labels = [literal(name, room(ax, 28), 4) for name in names]
    ax.set_yticks(places, labels)
    _grow(ax, 1.2 + _LINE * len(names) * max(label.count("\n") + 1 for label in labels))
    ax.set_ylim(max(places) + 0.6, min(places) - 0.6)
    ax.set_ylabel("")
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")


def name_columns(ax: Axes, names: Sequence[str], places: Sequence[float]) -> None:
    """Values along the horizontal axis, thinned and slanted as far as it takes to keep them apart."""
    stride = math.ceil(len(names) / room(ax, 24))
    names, places = names[::stride], places[::stride]
    each = max(room(ax, 48) // len(names) - 1, 1)
    slanted = max(len(word) for name in names for word in name.replace("-", "- ").split() or [""]) > each
    slanted |= max(map(len, names)) > 2 * each or (each < 7 and max(map(len, names)) > each)
    angle = 35 if len(names) <= room(ax, 12) else 60
    slant: dict[str, Any] = {"rotation": angle, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(
        places, [literal(name, 18 if slanted else each, 2 if slanted else 3) for name in names], **slant
    )
    ax.xaxis.set_minor_locator(ticker.NullLocator())

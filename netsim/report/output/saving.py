"""A figure job, drawn as PDF and PNG. Saving is most of a report's time, so nothing is worked out twice."""

import base64
import functools
import hashlib
import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager, get_cachedir
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from netsim.report.figures.selection import NotApplicable
from netsim.report.figures.style import WIDTH, blank, theme
from netsim.report.output.drawing import Drawing

_DPI = 220
_HEAVY_BYTES = 100_000
_COMMON = frozenset([*map(chr, range(0x20, 0x7F)), *"\n±×°µ–−…↑↓"])
_SLOW_TABLES = ["FFTM", "MATH", "GDEF", "GPOS", "GSUB"]
"""Parts of the font that those characters do without. Their kerning is in a plainer table too."""


class FigureJob(NamedTuple):
    """A figure to draw. Jobs depend on nothing but their own fields, so any order or process will do."""

    name: str
    title: str
    caption: str
    draw: Callable[[Axes], object]


@functools.cache
def _small_font(whole: str) -> Path:
    """The font with its common characters only. Each PDF embeds a part, which is slow from the whole."""
    characters = "".join(sorted(_COMMON))
    digest = hashlib.sha256(Path(whole).read_bytes() + repr((characters, _SLOW_TABLES)).encode()).hexdigest()
    small = Path(get_cachedir(), f"netsim-{digest[:16]}.ttf")
    if small.exists():
        return small
    options = subset.Options(legacy_kern=True, name_IDs=["*"], glyph_names=True, hinting=False)
    options.drop_tables += _SLOW_TABLES
    with subset.load_font(whole, options) as font:
        cutter = subset.Subsetter(options)
        cutter.populate(text=characters)
        cutter.subset(font)
        font.save(draft := small.with_suffix(f".{os.getpid()}"))
    return draft.replace(small)


def _preview(image: Image.Image, png: io.BytesIO) -> str:
    """The picture for a page, in base64. A heavy one is cut to 255 colours, which is slow."""
    if png.tell() > _HEAVY_BYTES:
        png = io.BytesIO()
        image.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "png")
    return base64.b64encode(png.getvalue()).decode()


def _saved(job: FigureJob, figure: Figure) -> Drawing:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
    image.save(png, "png", dpi=(_DPI, _DPI), compress_level=3)
    whole = font_manager.findfont(font_manager.FontProperties())
    font, rare = _small_font(str(whole)), set[str]()
    for text in figure.findobj(Text):
        if _COMMON.issuperset(text.get_text()) and font.exists():
            text.get_fontproperties().set_file(font)
        rare |= set(text.get_text()) - _COMMON
    missing = frozenset(sign for sign in rare if not font_manager.get_font(whole).get_char_index(ord(sign)))
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    words, wide = (job.name, job.title, job.caption), figure.get_figwidth() > 1.2 * WIDTH
    return Drawing(*words, png.getvalue(), pdf.getvalue(), _preview(image, png), image.size, wide, missing)


def render(job: FigureJob) -> Drawing | None:
    """Draw a figure, touching no file of the report. None if the study has no data for it."""
    with theme(), warnings.catch_warnings():
        # The page warns of `Drawing.missing` once, where Matplotlib would for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = blank()
        try:
            job.draw(figure.axes[0])
        except NotApplicable:
            return None
        return _saved(job, figure)

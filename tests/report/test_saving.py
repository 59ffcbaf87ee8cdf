"""The files of a figure, and the copy that a page holds."""

import base64
import io

import numpy as np
from PIL import Image

from netsim.report.output.saving import FigureJob, render


def test_a_page_holds_a_light_figure_as_it_is():
    drawing = render(FigureJob("line", "Line", "", lambda ax: ax.plot([1, 2])))
    assert base64.b64decode(drawing.preview) == drawing.png


def test_a_page_holds_a_lighter_copy_of_a_heavy_figure():
    x, y, shade = np.random.default_rng(0).random((3, 3000))
    drawing = render(FigureJob("cloud", "Cloud", "", lambda ax: ax.scatter(x, y, c=shade, alpha=0.5)))
    copy = base64.b64decode(drawing.preview)
    assert len(copy) < len(drawing.png) / 2
    light, whole = (
        np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int) for png in (copy, drawing.png)
    )
    assert np.abs(light - whole).mean() < 4

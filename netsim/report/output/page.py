"""A self-contained HTML page of findings, figures and tables, with their files beside it.

It knows nothing of studies, so any report can be built from it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.axes import Axes

from netsim.core.version import VERSION
from netsim.report.figures import style
from netsim.report.output.export import Table, write_table
from netsim.report.output.saving import save
from netsim.results.manifest import write_text

_INDEX = ".written"
"""Lists what the last report wrote in a folder, so that the next one removes nothing of the user's."""


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    image: str
    """A PNG, in base64."""
    size: tuple[int, int]


@dataclass
class Section:
    title: str
    intro: str = ""
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        return slug(self.title)


def slug(text: str) -> str:
    """A name that is safe for a file or a link."""
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")[:80] or "item"


def _tied(text: str) -> str:
    """Text in which no line breaks between a number and its interval or unit."""
    return re.sub(r"(?<=\d) (?=± |(?:[kMGT]?B|[mµ]?s|[kMG]?bit)\b)|(?<=±) ", "\u00a0", text)


class Page:
    """Add sections, then figures and tables to the latest section, then `write`."""

    def __init__(self, folder: Path, title: str, description: str = "", facts: Sequence[str] = ()) -> None:
        self.folder, self.title, self.description, self.facts = folder, title, description, facts
        self.findings: Sequence[tuple[str, str]] = ()
        """Each is a claim and its evidence."""
        self.warnings: Sequence[str] = ()
        self.notes: Sequence[tuple[str, str]] = ()
        """Terms and what they mean, for the foot of the page."""
        self.listings: dict[str, str] = {}
        """Texts to show as they are, such as the scenario, by title."""
        self.sections: list[Section] = []
        self._written: dict[str, set[str]] = {"figures": set(), "tables": set()}

    def section(self, title: str, intro: str = "") -> None:
        """Start a section. One that stays empty is left out."""
        self.sections.append(Section(title, intro))

    def _claim(self, kind: str, name: str, suffixes: Sequence[str]) -> Path:
        taken, stem = self._written[kind], slug(name)
        stems = (stem, *(f"{stem}-{count}" for count in range(2, len(taken) + 2)))
        stem = next(each for each in stems if each + suffixes[0] not in taken)
        taken.update(stem + suffix for suffix in suffixes)
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        return self.folder / kind / stem

    def figure(self, name: str, title: str, caption: str, draw: Callable[[Axes], object]) -> None:
        """Draw a figure, show it, and save it as PDF and PNG. If `draw` raises, nothing is added."""
        with style.theme():
            figure = style.blank()
            draw(figure.axes[0])
            path = self._claim("figures", name, (".png", ".pdf"))
            image, size = save(figure, path)
        self.sections[-1].pictures.append(Picture(path.name, title, caption, image, size))

    def table(self, table: Table) -> None:
        """Show a table, and save it as CSV and LaTeX. One with no rows is left out."""
        if len(table.text):
            path = self._claim("tables", table.name, (".csv", ".tex"))
            write_table(table, path)
            self.sections[-1].tables.append(table._replace(name=path.name))

    def write(self, name: str = "report.html") -> Path:
        """Write the page, and remove the figures and tables of an earlier one that it no longer has."""
        for kind, written in self._written.items():
            index = self.folder / kind / _INDEX
            earlier = (
                set(index.read_text(encoding="utf-8", errors="replace").split()) if index.is_file() else set()
            )
            for path in index.parent.glob("*"):
                if path.name in earlier - written:
                    path.unlink()
            if written:
                write_text(index, "\n".join(sorted(written)))
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("netsim.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["tied"] = _tied
        sections = [section for section in self.sections if section.pictures or section.tables]
        self.folder.mkdir(parents=True, exist_ok=True)
        html = environment.get_template("page.html").render(page=self, sections=sections, version=VERSION)
        write_text(self.folder / name, html)
        return self.folder / name

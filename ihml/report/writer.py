"""The half of a `Book` that writes a page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable
from ihml.core.wording import listed
from ihml.explainer import Explainer
from ihml.report.blocks import Box, Figure, Fold, Heading, Statement, Table, Text
from ihml.report.chapters import templates_of
from ihml.report.folder.manifest import MANIFEST
from ihml.report.markdown import as_typed, escape, fill, led
from ihml.report.page import Page
from ihml.report.run import session
from ihml.report.settings import Settings
from ihml.report.tables import as_csv, is_numeric, with_ids, with_names, worded
from ihml.results.attributions import RowsPart
from ihml.results.base import Result, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_TABLE_LINES = 25


class Writer:
    def __init__(self, settings: Settings, ex: Explainer, explained: Sequence[int]) -> None:
        self.settings, self.ex, self._page, self._explained = settings, ex, Page(settings), explained
        self._samples: dict[str, dict[str, Any]] = {}

    def heading(self, text: str, level: int = 2) -> None:
        """Start a section.

        Parameters
        ----------
        text : str
            Its title.
        level : int
            1 for the chapter's title, 2 for a section, 3 for a part of one.
        """
        self._page.show(Heading(text=text, level=level))

    def say(self, text: str) -> None:
        """Write plain paragraphs.

        Parameters
        ----------
        text : str
            Paragraphs with blank lines between them, or a result's summary. Of a summary, any sentence
            that the page has already is left out.
        """
        if isinstance(text, Summary):
            paragraphs = [(name, said) for name, own in text.paragraphs if (said := self._page.unsaid(own))]
        else:
            paragraphs = [("", one) for one in re.split(r"\n\s*\n", text)]
            self._page.unsaid(text)
        if paragraphs:
            self.write(led(paragraphs))

    def aside(self, text: str) -> None:
        """Write a remark in smaller type.

        Parameters
        ----------
        text : str
            The remark. If it is empty, or the page has it already, nothing is written.
        """
        if text := self._page.unsaid(text):
            self.write("%s", text, style="aside")

    def write(self, markup: str, *values: object, style: Literal["", "lede", "aside", "tiles"] = "") -> None:
        """Write Markdown.

        Parameters
        ----------
        markup : str
            MyST Markdown, in which ``%s`` stands for a value.
        *values : object
            What goes there, as text unless it is `text.Markup`.
        style : {"", "lede", "aside", "tiles"}
            A look: an opening sentence, smaller type, or headline numbers.
        """
        self._page.show(Text(markdown=fill(markup, *values), style=style))

    def quote(self, statement: str) -> None:
        """Write one of the author's statements.

        Parameters
        ----------
        statement : str
            Markdown, which may format and link. Any HTML, image or directive stays text.
        """
        self._page.show(Statement(text=statement))

    def box(
        self,
        style: Literal["flagged", "gap", "algorithm", "exercise"],
        title: str,
        markup: str,
        *values: object,
    ) -> None:
        """Write Markdown in a box.

        Parameters
        ----------
        style : {"flagged", "gap", "algorithm", "exercise"}
            Its colour.
        title : str
            Its first line.
        markup : str
            MyST Markdown, in which ``%s`` stands for a value.
        *values : object
            What goes there, as text unless it is `text.Markup`.
        """
        self._page.show(Box(style=style, title=title, markdown=fill(markup, *values)))

    def link(self, chapter: str, text: str) -> str:
        """Make a link to a chapter, for `write` or a table's cell.

        Parameters
        ----------
        chapter : str
            Its name, such as "shapley".
        text : str
            What the reader sees.

        Returns
        -------
        str
            Markup; or only the text, if the book lacks that chapter.
        """
        slugs = list(templates_of(self.settings))
        page = chapter if chapter not in slugs[:1] else "index"
        return fill(f"[%s]({page}.ipynb)", text) if chapter in slugs else text

    @contextmanager
    def fold(self, title: str) -> Iterator[None]:
        """Fold away what is written inside ``with book.fold(title):``.

        Parameters
        ----------
        title : str
            What the reader clicks on.

        Yields
        ------
        None
            Nothing.
        """
        self._page.folds.append(Fold(title=title, blocks=[]))
        try:
            yield
        finally:
            self._page.show(self._page.folds.pop())

    def figure(self, name: str, axes: Axes, numbers: Result[Any] | pd.DataFrame, caption: str) -> None:
        """Show a numbered figure, and save it as ``figures/NAME.svg``.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        axes : Axes
            What a result's ``plot`` or `new_axes` returned.
        numbers : Result or DataFrame
            What it draws, for ``export``.
        caption : str
            The sentence under it.
        """
        if self._is_wider_than_the_book(numbers):
            caption += f" It covers all classes, and not only {self.ex.subject.class_name}."
        self._page.draw(Figure(name=name, caption=caption), axes.figure)
        self.export(name, numbers)

    def _is_wider_than_the_book(self, numbers: Result[Any] | pd.DataFrame) -> bool:
        one_class = len(self.ex.outputs) == 1
        return one_class and isinstance(numbers, Result) and numbers.subject.covers_all_classes

    def table(
        self,
        name: str,
        numbers: Result[Any] | pd.DataFrame,
        caption: str,
        columns: Mapping[str, str] | None = None,
        *,
        unit: str = "",
        most: int | None = MOST_TABLE_LINES,
        style: str = "",
        save: bool = True,
    ) -> None:
        """Show a numbered table.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        numbers : Result or DataFrame
            Its lines.
        caption : str
            The sentence above it.
        columns : dict, optional
            The header of each column to show. By default, all under their own names.
        unit : str
            That of its amounts.
        most : int or None
            How many lines to show, if all are saved.
        style : str
            A class of the style sheet.
        save : bool
            Whether to ``export`` the numbers. If not, and none were under this name, the cells are saved.
        """
        frame = numbers.table if isinstance(numbers, Result) else numbers
        if save:
            self.export(name, numbers)
        if save and most is not None and len(frame) > most:
            caption += f" The first {most} of {len(frame):,} lines; tables/{name}.csv has them all."
            frame = frame.head(most)
        cells = worded(
            frame, columns, numbers.subject.labels if isinstance(numbers, Result) else self.ex.labels, unit
        )
        if not save and name not in self._page.exported:
            self.export(name, cells.map(as_typed).rename(columns=as_typed))
        right = [place > 0 and is_numeric(cells.iloc[:, place]) for place in range(cells.shape[1])]
        lines, header = cells.to_numpy().tolist(), list(cells.columns)
        self._page.show(
            Table(name=name, caption=caption, header=header, lines=lines, flush_right=right, style=style)
        )

    def export(self, name: str, numbers: Result[Any] | pd.DataFrame) -> None:
        """Save numbers as ``tables/NAME.csv``.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        numbers : Result or DataFrame
            Of a result, only the explained rows are listed one by one, unless ``row_tables`` is set.
        """
        if isinstance(numbers, Result):
            made = {"method": numbers.title, "exact": numbers.exact, "rows": numbers.rows_used}
            self._samples[name] = made | numbers.samples
            explained = all(
                isinstance(part, RowsPart) and np.isin(part.rows, self._explained).all()
                for part in numbers.parts
            )
            by_row = explained or (self.settings.row_tables and "row" in numbers.table)
            numbers = with_ids(numbers.table, numbers.subject.labels) if by_row else numbers.aggregates()
        self._page.exported.add(name)
        if file := self._page.place("tables", name, "csv"):
            file.write_bytes(as_csv(with_names(numbers, self.ex.labels), self.ex.labels.privacy))

    def other_formats(self) -> None:
        """Write a line of links to the single file, the PDF, the Word file and the manifest."""
        kinds = {"html": "one web page", "pdf": "PDF", "docx": "Word"}
        links = [
            f'<a href="report.{kind}">{name}</a>'
            for kind, name in kinds.items()
            if kind in ("html", *self.settings.formats)
        ]
        manifest = f'<a href="{MANIFEST}">manifest</a>'
        text = f"This book also comes as {listed(links)}. The {manifest} says what it was made from."
        self._page.show(Text(markdown=text, style="formats"))

    @contextmanager
    def if_applicable(self) -> Iterator[None]:
        """Where a method inside ``with book.if_applicable():`` does not apply, say why.

        Yields
        ------
        None
            Nothing.
        """
        try:
            yield
        except NotApplicable as reason:
            self.aside(str(reason))

    def end_chapter(self, reason: str) -> None:
        """End a chapter that does not apply. The cells after this one do not run.

        Parameters
        ----------
        reason : str
            What the page says in their place.
        """
        self._page.show(Text(markdown=escape(reason), ends_chapter=True))
        if not session.running:
            raise SystemExit(0)

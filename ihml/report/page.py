"""What a chapter's code puts on its page: sentences, figures, tables and boxes.

Everything is shown as MyST Markdown. Only the first argument of ``write`` and ``lede`` is markup;
every other string is text.
"""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from IPython.display import display

from ihml.core.errors import IhmlError, NotApplicable
from ihml.results.base import Result
from ihml.methods.worked import Worked
from ihml.core.wording import Labels, listed, number
from ihml.report.render import myst
from ihml.report.run import session
from ihml.report.run.painter import Painter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TABLE_LINES = 25
AMOUNT = re.compile(r"\W{0,5}\d(?:\W|\d|\bto\b)*")
# A spreadsheet would run a cell that starts like this.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


class Page:
    def __init__(self, labels: Labels, row_tables: bool, n_jobs: int | None = None) -> None:
        self.labels, self.row_tables, self.painter = labels, row_tables, Painter(n_jobs)
        self.records: dict[str, Any] = {}  # for the manifest
        self.lead_ins: list[str] = []  # the names with which a summary's paragraphs may start

    def write(self, markup: str, *values: object) -> None:
        """MyST Markdown, with each ``%s`` replaced by a value as text."""
        display({"text/markdown": str(myst.fill(markup, *values))}, raw=True)

    def say(self, text: str) -> None:
        """Plain paragraphs, such as a result's summary."""
        self.write(self.led(text))

    def led(self, text: str) -> myst.Markup:
        """Paragraphs, in which a leading model or class is bold. Those that say the same are joined."""
        owners: dict[str, list[str]] = {}
        for paragraph in re.split(r"\n\s*\n", text):
            name = max(
                (one for one in self.lead_ins if paragraph.startswith(f"{one}: ")), key=len, default=""
            )
            owners.setdefault(paragraph.removeprefix(f"{name}: "), []).append(name)
        return myst.Markup(
            "\n\n".join(
                myst.fill("**%s**: %s", listed(names), said) if any(names) else myst.escape(said)
                for said, names in owners.items()
            )
        )

    def heading(self, text: str, level: int = 2) -> None:
        self.write("#" * level + " %s", text)

    def styled(self, style: str, markup: str, *values: object) -> None:
        """Markup in one of the style sheet's looks: "lede", "aside" or "tiles"."""
        self.write(myst.directive("container", style, myst.fill(markup, *values)))

    def box(self, style: str, title: str, markup: str, *values: object) -> None:
        self.write(myst.directive("admonition", myst.escape(title), myst.fill(markup, *values), class_=style))

    @contextmanager
    def if_applicable(self) -> Iterator[None]:
        """Where a method does not apply to this model, say why in its place."""
        try:
            yield
        except NotApplicable as reason:
            self.styled("aside", "%s", reason)

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """What is shown inside opens on a click."""
        self.write(myst.Markup(f"<details><summary>{html.escape(title)}</summary>"))
        yield
        self.write("</details>")

    def end_chapter(self, reason: str) -> None:
        """Say why the chapter does not apply. Whatever follows is left off the page."""
        display({"text/markdown": str(myst.escape(reason))}, raw=True, metadata={"ihml": "end"})

    def figure(self, name: str, axes: "Axes", numbers: Result | pd.DataFrame, caption: str) -> None:
        """A numbered figure, with the ``numbers`` behind it saved as ``tables/NAME.csv``."""
        import matplotlib.pyplot as plt

        figure: Any = axes.figure
        self.painter.paint(figure, place("figures", name, "png"))
        plt.close(figure)
        self.export(name, numbers)
        alt = f"{caption} The numbers are in tables/{name}.csv."
        source = f"../figures/{name}.png"
        self.write(myst.directive("figure", source, myst.escape(caption), name=f"figure-{name}", alt=alt))

    def export(self, name: str, numbers: Result | pd.DataFrame) -> None:
        """Save numbers as CSV. A result's single rows stay out, unless the settings ask for them."""
        if isinstance(numbers, Result):
            self.disclose(name, numbers)
            numbers = numbers.table if self.row_tables else numbers.aggregates()
        numbers = numbers.assign(**self.shown_values(numbers))
        texts = numbers.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz", "timedelta"])
        safe = numbers.assign(**{column: texts[column].astype(object).map(inert) for column in texts})
        safe.rename(columns=inert).to_csv(place("tables", name, "csv"), index=False, lineterminator="\n")

    def shown_values(self, numbers: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns of features' values that hold something to withhold, without it."""
        privacy, changed = self.labels.privacy, {}
        for suffix in ("", "_2", "_3"):
            names, values = (numbers.get(f"{column}{suffix}") for column in ("feature", "value"))
            if (
                names is not None
                and values is not None
                and names.isin([*privacy.private, *privacy.common]).any()
            ):
                shown = list(map(privacy.shown, names, values))
                changed[f"value{suffix}"] = pd.Series(shown, numbers.index, dtype=object)
        return changed

    def table(
        self,
        name: str,
        numbers: Result | pd.DataFrame,
        caption: str,
        columns: Mapping[str, str] | None = None,
        *,
        unit: str = "",
        most: int = MOST_TABLE_LINES,
    ) -> None:
        """A numbered table of ``columns`` under their headers, saved whole as ``tables/NAME.csv``."""
        self.export(name, numbers)
        frame = numbers.table if isinstance(numbers, Result) else numbers
        if len(frame) > most:
            caption += f" The first {most} of {len(frame):,} lines; tables/{name}.csv has them all."
        self.show_table(name, self.worded(frame.head(most), columns, unit), caption)

    def show_table(self, name: str, cells: pd.DataFrame, caption: str, style: str = "") -> None:
        """A numbered table whose cells are worded already."""
        right = [position > 0 and is_numeric(cells.iloc[:, position]) for position in range(cells.shape[1])]
        body = myst.grid(list(cells.columns), cells.to_numpy().tolist(), right)
        options = {"name": f"table-{name}", **({"class_": style} if style else {})}
        self.write(myst.directive("table", myst.escape(caption), body, **options))

    def worded(self, frame: pd.DataFrame, columns: Mapping[str, str] | None, unit: str) -> pd.DataFrame:
        """A result's cells in the reader's names and units. With one model, its name is left out."""
        headers = dict(columns or {column: column for column in frame})
        for column, header in (("output", "Class"), ("model", "Model")):
            if columns and column in frame and frame[column].nunique() > 1:
                headers = {column: header, **headers}

        def cell(line: Mapping[Any, Any], column: str) -> str:
            value = line[column]
            if column in ("feature", "feature_2"):
                return self.labels.name(value)
            if column == "value" and "feature" in line:
                return self.labels.value(line["feature"], value)
            if isinstance(value, float | np.floating):
                return "" if np.isnan(value) else number(float(value), unit)
            return "" if value is None else value if isinstance(value, str) else str(value)

        lines = [[cell(line, column) for column in headers] for line in frame.to_dict("records")]
        return pd.DataFrame(lines, columns=list(headers.values()), dtype=object)

    def worked(self, name: str, example: Worked) -> None:
        """A method carried out by hand on a few rows."""
        cells = example.table.astype(object)
        for line, column in zip(*np.nonzero(example.marked), strict=True):
            cells.iat[line, column] = myst.fill("**%s**", cells.iat[line, column])
        self.say(example.setup)
        self.show_table(f"worked-{name}", cells, example.caption, "worked")
        self.say(example.outcome)

    def exercise(self, question: str, answer: str) -> None:
        body = "%s\n\n<details><summary>Answer</summary>\n\n%s\n\n</details>"
        self.box("exercise", "Exercise", body, question, answer)

    def disclose(self, name: str, result: Result) -> None:
        """Note how a result was made, for the last chapter and the manifest."""
        made = {"method": result.title, "exact": result.exact, "rows": result.rows_used, **result.samples}
        self.records.setdefault("samples", {})[name] = made


def place(folder: str, name: str, ending: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise IhmlError(f"{name!r} cannot name a figure or table. Use small letters, digits and hyphens.")
    report = session.running.folder if session.running else Path("..")  # by hand, from its notebooks/
    (report / folder).mkdir(exist_ok=True)
    return report / folder / f"{name}.{ending}"


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column of worded cells holds short amounts, which read best flush right."""
    filled = [re.sub(r"[\\*]", "", str(cell)) for cell in cells if str(cell) not in ("", "–")]
    return bool(filled) and all(len(cell) < 45 and AMOUNT.fullmatch(cell) for cell in filled)
